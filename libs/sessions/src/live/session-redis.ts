import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HermesError, messageOf } from '@hermes/errors';
import type { Redis } from 'ioredis';

/** Long enough for Redis to restart. */
const PATIENCE_MS = 10_000;
const RETRY_MS = 100;

type Argument = string | number | Uint8Array;

/** The sessions' keys in Redis, and commands that wait through a restart. Each must be safe to repeat. */
export class SessionRedis {
  readonly unarchived: string;
  readonly known: string;
  private readonly base: string;
  private readonly digests = new Map<string, string>();

  constructor(
    private readonly connecting: Promise<Redis>,
    prefix: string,
  ) {
    this.base = `${prefix}:sessions:v1`;
    this.unarchived = `${this.base}:unarchived`;
    this.known = `${this.base}:known`;
  }

  name(kind: 'lock' | 'copy' | 'fingerprint', key: string): string {
    return `${this.base}:${kind}:${key}`;
  }

  /** One of redis-scripts.ts. Strings come back as buffers. */
  run<Result>(script: string, key: string, args: Argument[] = [], patienceMs?: number): Promise<Result> {
    const keys = [this.name('lock', key), this.name('copy', key), this.unarchived, this.known];
    const sent = args.map((arg) =>
      arg instanceof Uint8Array ? Buffer.from(arg.buffer, arg.byteOffset, arg.length) : arg,
    );
    const all = [keys.length, ...keys, key, ...sent];
    let digest = this.digests.get(script);
    if (!digest) this.digests.set(script, (digest = hash('sha1', script)));
    const send = (redis: Redis): Promise<unknown> =>
      redis.callBuffer('EVALSHA', [digest, ...all]).catch((error: unknown) => {
        if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
        return redis.callBuffer('EVAL', [script, ...all]);
      });
    return this.ask(send, patienceMs) as Promise<Result>;
  }

  async ask<Result>(command: (redis: Redis) => Promise<Result>, patienceMs = PATIENCE_MS): Promise<Result> {
    const redis = await this.connecting;
    for (const until = Date.now() + patienceMs; ; await sleep(RETRY_MS)) {
      try {
        return await command(redis);
      } catch (cause) {
        const refused =
          (cause as Error).name === 'ReplyError' && !/^(LOADING|BUSY|READONLY)/.test(messageOf(cause));
        if (!refused && redis.status !== 'end' && Date.now() < until) continue;
        throw new HermesError('unavailable', `Redis cannot be used for sessions: ${messageOf(cause)}`, {
          cause,
        });
      }
    }
  }
}
