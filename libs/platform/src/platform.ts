import type { Config } from '@hermes/config';
import { openPostgresDatabases, openSqliteDatabases, type Databases } from '@hermes/database';
import type { Served, Transport } from '@hermes/rpc';
import type { Logger } from '@hermes/telemetry';

export interface PlatformOptions {
  config: Config;
  dataDir: string;
  /** Folders and catalog files that replace the starter skills. */
  skills: string[];
  /** It will serve more than one request, so it follows changes, takes jobs and warms skills. */
  stays: boolean;
  /** Someone waits for one turn, so a sandbox for it is started at once. */
  oneTurn?: boolean;
  env: NodeJS.ProcessEnv;
  logger: Logger;
}

/** An app, once started. It is the same in one process as in a cluster. */
export interface App {
  services: Served[];
  /** Why it should get no requests at present, if so. */
  whyNotReady?(): Promise<string | undefined>;
}

interface Closable {
  close(): unknown;
}

/** What the apps of one process run on. */
export interface Platform extends PlatformOptions {
  databases: Databases;
  /** Reaches every service, here or in another process. */
  peers: Transport;
  /** Closes a working part with the process: last opened first, and before any backend. */
  own<T extends Closable | undefined>(part: T): T;
  close(): Promise<void>;
}

const backendsOf = new WeakMap<Platform, Map<unknown, unknown>>();

export function openPlatform(options: PlatformOptions, peers: Transport): Platform {
  const { url, connections } = options.config.database;
  const databases = url ? openPostgresDatabases(url, { connections }) : openSqliteDatabases(options.dataDir);
  const parts: Closable[] = [];
  const backends = new Map<unknown, unknown>();
  let closing: Promise<void> | undefined;

  const close = (part: unknown): Promise<unknown> =>
    Promise.resolve(part)
      .catch(() => undefined) // It never opened, and whoever asked for it was told.
      .then((opened) => (opened as Partial<Closable> | undefined)?.close?.())
      .catch((err: unknown) => options.logger.warn({ err }, 'A part did not close cleanly'));
  async function closeAll(): Promise<void> {
    while (parts.length > 0) await close(parts.pop());
    // One that is closing may still open another.
    for (let closed = 0; closed < backends.size;) {
      const open = [...backends.values()].slice(closed);
      closed += open.length;
      for (const backend of open.reverse()) await close(backend);
    }
    await close(databases);
  }

  const platform: Platform = {
    ...options,
    databases,
    peers,
    own(part) {
      if (part) parts.push(part);
      return part;
    },
    close: () => (closing ??= closeAll()),
  };
  backendsOf.set(platform, backends);
  return platform;
}

/** A getter for a backend that a process opens once, when first asked. If it has a `close`, that is called at the end. */
export function shared<T>(open: (platform: Platform) => T): (platform: Platform) => T {
  return (platform) => {
    const backends = backendsOf.get(platform) as Map<unknown, unknown>;
    if (!backends.has(open)) backends.set(open, open(platform));
    return backends.get(open) as T;
  };
}
