import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { create } from '@bufbuild/protobuf';
import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { keysOf, type KeyStore } from '@hermes/keys';
import type { Platform } from '@hermes/platform';
import { CallerSchema, type Caller } from '@hermes/proto';

/** Who is calling when there is nobody to tell apart: the CLI in its own process, or a keyless loopback gateway. */
export const LOCAL_ADMIN: Caller = create(CallerSchema, { team: 'default', user: 'local', roles: ['admin'] });

const MIN_ADMIN_KEY_CHARS = 16;

function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** Establishes who a request is from. Keys are required from the moment that one exists. */
export class Identity {
  private readonly adminKey: string | undefined;

  private readonly config: Config;
  private readonly keys: KeyStore;

  constructor(platform: Platform) {
    const { config, env } = platform;
    this.config = config;
    this.keys = keysOf(platform);
    this.adminKey = env[config.security.admin_key_env]?.trim() || undefined;
  }

  async checkBeforeListening(): Promise<void> {
    const { server, security } = this.config;
    if (this.adminKey && this.adminKey.length < MIN_ADMIN_KEY_CHARS) {
      throw new HermesError(
        'invalid_config',
        `${security.admin_key_env} must have at least ${MIN_ADMIN_KEY_CHARS} characters.`,
      );
    }
    if (!isLoopback(server.host) && !(await this.requiresKeys())) {
      throw new HermesError(
        'invalid_config',
        `Refusing to serve on ${server.host} without authentication. Set ${security.admin_key_env} to a long secret, or run "hsr keys create".`,
      );
    }
  }

  async callerOf(headers: IncomingHttpHeaders): Promise<Caller> {
    if (!(await this.requiresKeys())) {
      refuseOtherSites(headers);
      return LOCAL_ADMIN;
    }
    const secret = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (!secret)
      throw new HermesError(
        'unauthenticated',
        'Send an API key as "Authorization: Bearer KEY". For hsr, set HERMES_API_KEY.',
      );
    if (this.adminKey && timingSafeEqual(digest(secret), digest(this.adminKey))) return LOCAL_ADMIN;
    const caller = await this.keys.holderOf(secret);
    if (!caller) throw new HermesError('unauthenticated', 'The API key is unknown or revoked.');
    const { admin_users: admins } = this.config.security;
    const promoted = admins.includes(caller.user) || admins.includes(`${caller.team}/${caller.user}`);
    return promoted ? { ...caller, roles: [...caller.roles, 'admin'] } : caller;
  }

  private async requiresKeys(): Promise<boolean> {
    return this.adminKey !== undefined || this.keys.anyEverMade();
  }
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** With no key to lack, any web page could otherwise drive the gateway through its visitor's browser. */
function refuseOtherSites({ host = 'localhost', origin }: IncomingHttpHeaders): void {
  if (!isLoopback(host.replace(/:\d+$/, '')) || (origin !== undefined && origin !== `http://${host}`)) {
    throw new HermesError(
      'forbidden',
      'A gateway with no keys answers only to localhost, and not to web pages. Run "hsr keys create".',
    );
  }
}
