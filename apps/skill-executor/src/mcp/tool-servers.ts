import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Logger } from '@hermes/telemetry';
import pLimit from 'p-limit';
import { NESTED } from './settings.js';
import { ToolServer, type ServerParts } from './tool-server.js';

const STARTS_AT_ONCE = 4;
/** After this a slow starter goes on by itself, and the next one takes its place. */
const TURN_MS = 3000;
/** How long a one-shot command waits for a server that it has never seen. */
const PATIENCE_MS = 10_000;
const TICK_MS = 500;
/** Every so many ticks, what other executors have learned is read from the cache. */
const RECALL_TICKS = 20;

/** All the configured servers, and the clock by which they are checked. */
export class ToolServers {
  readonly byName = new Map<string, ToolServer>();
  /** Resolves once the remembered tool lists are read. It starts no server. */
  readonly recalled: Promise<void>;
  private readonly closing = new AbortController();
  private readonly starts = pLimit(STARTS_AT_ONCE);
  private readonly checking = new Map<ToolServer, Promise<void>>();
  private readonly logger: Logger;
  private readonly timer: NodeJS.Timeout | undefined;

  constructor(parts: Omit<ServerParts, 'closing'>) {
    const { config, env, stays, logger } = parts.platform;
    this.logger = logger;
    setMaxListeners(0, this.closing.signal);
    for (const [name, settings] of Object.entries(config.mcpServers)) {
      if (settings.disabled || (env[NESTED] && settings.args.includes('mcp'))) continue;
      this.byName.set(name, new ToolServer(name, settings, { ...parts, closing: this.closing.signal }));
    }
    this.recalled = this.recall();
    if (!stays || this.byName.size === 0) return;

    let ticks = 0;
    const tick = (): void => void (++ticks % RECALL_TICKS ? this.checkDue() : this.recall());
    this.timer = setInterval(tick, TICK_MS).unref();
    void this.checkDue();
  }

  get all(): ToolServer[] {
    return [...this.byName.values()];
  }

  /** For a one-shot command: asks the servers of which nothing recent is remembered, and leaves out the slow. */
  async discover(): Promise<void> {
    await this.recalled;
    const discoveries = this.all
      .filter((server) => server.due)
      .map(async (server) => {
        const { done } = await this.begin(server);
        if (await endsWithin(done, PATIENCE_MS - TURN_MS)) return;
        this.logger.warn(
          `The MCP server "${server.name}" is slow to answer. "hsr mcp list" waits longer for it.`,
        );
        await server.known.failed();
      });
    await Promise.all(discoveries);
  }

  check(server: ToolServer): Promise<void> {
    const check =
      this.checking.get(server) ??
      this.begin(server)
        .then(({ done }) => done)
        .finally(() => this.checking.delete(server));
    this.checking.set(server, check);
    return check;
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    this.closing.abort();
    await Promise.all([this.recalled, ...this.checking.values()]);
    await Promise.all(this.all.map((server) => server.link.close()));
  }

  private async checkDue(): Promise<void> {
    await this.recalled;
    for (const server of this.all) if (server.due) void this.check(server);
  }

  private async recall(): Promise<void> {
    await Promise.all(this.all.map((server) => server.known.recall()));
  }

  /** Begins a check, in its turn if it takes a process. Resolves when that turn is over. */
  private begin(server: ToolServer): Promise<{ done: Promise<void> }> {
    const turn = async (): Promise<{ done: Promise<void> }> => {
      const done = server.check();
      await endsWithin(done, TURN_MS);
      return { done };
    };
    return server.settings.url || server.link.current ? turn() : this.starts(turn);
  }
}

function endsWithin(work: Promise<void>, ms: number): Promise<boolean> {
  return Promise.race([work.then(() => true), setTimeout(ms, false, { ref: false })]);
}
