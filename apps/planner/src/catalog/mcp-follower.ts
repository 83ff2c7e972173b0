import { McpService, type Skill, type ToolList } from '@hermes/proto';
import type { Platform } from '@hermes/platform';
import { createClient } from '@hermes/rpc';
import { RUNTIME } from '../parts.js';

/** One server's tools in place of those that it had. */
export interface ToolChange {
  server: string;
  teams: string[];
  put: Skill[];
  removed: string[];
}

const POLL_MS = 1000;
/** While executors have no servers: one may yet be restarted with some. */
const IDLE_POLL_MS = 15_000;
const ANSWER_MS = 3000;

/** Keeps a planner's copy of the MCP servers' tools current, through whichever executor answers. */
export class McpFollower {
  private readonly held = new Map<string, { list: ToolList; ids: string[] }>();
  private readonly closing = new AbortController();
  private polling: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly platform: Platform,
    private readonly onChange: (change: ToolChange) => Promise<void>,
  ) {}

  /**
   * Takes the remembered lists, once. A process that stays hears of the rest later, and waits for no
   * server; a one-shot command has no later, so it waits for those never seen.
   */
  load(): Promise<void> {
    return (this.polling ??= this.poll());
  }

  close(): void {
    this.closing.abort();
    clearTimeout(this.timer);
  }

  private async poll(): Promise<void> {
    const { peers, stays, logger } = this.platform;
    const { signal } = this.closing;
    let pause = POLL_MS;
    try {
      const { servers, changed } = await createClient(McpService, peers).listTools(
        { known: [...this.held.values()].map(({ list }) => list), wait: !stays },
        { caller: RUNTIME, signal, timeoutMs: stays ? ANSWER_MS : undefined },
      );
      for (const list of changed) await this.replace(list.server, list);
      for (const server of this.held.keys()) if (!servers.includes(server)) await this.replace(server);
      if (servers.length === 0) pause = IDLE_POLL_MS;
    } catch (err) {
      logger.debug({ err }, 'No executor told of MCP tools'); // Those held stay.
    }
    if (stays && !signal.aborted) this.timer = setTimeout(() => void this.poll(), pause).unref();
  }

  private async replace(server: string, list?: ToolList): Promise<void> {
    const { teams = [], skills = [] } = list ?? {};
    await this.onChange({ server, teams, put: skills, removed: this.held.get(server)?.ids ?? [] });
    if (list) this.held.set(server, { list: { ...list, skills: [] }, ids: skills.map(({ id }) => id) });
    else this.held.delete(server);
  }
}
