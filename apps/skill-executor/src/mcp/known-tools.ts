import { create } from '@bufbuild/protobuf';
import { ToolListSchema, type ToolList } from '@hermes/proto';
import { hashOf } from '@hermes/skill-format';
import type { Cache } from '@hermes/tiers';
import type { Tool } from '@modelcontextprotocol/client';
import type { Settings } from './settings.js';
import { skillOf } from './tool-skill.js';

interface Remembered {
  tools: Tool[];
  listedAt: number;
  failedAt: number;
}

const KEPT_SECONDS = 30 * 24 * 3600;
const MAX_LIST_BYTES = 8 * 2 ** 20;

/** A server's tools as last heard of, shared through the cache with later commands and other executors. */
export class KnownTools {
  /** `listedAt` is zero until the server has answered once. */
  list: ToolList = create(ToolListSchema);
  failedAt = 0;
  private tools: Tool[] = [];
  private readonly key: string;

  constructor(
    private readonly server: { name: string; settings: Settings; fingerprint: string },
    private readonly cache: Cache | undefined,
  ) {
    this.key = `mcp:1:tools:${server.fingerprint}`;
  }

  async recall(): Promise<void> {
    const bytes = await this.cache?.get(this.key).catch(() => undefined);
    if (!bytes) return;
    const { tools, listedAt, failedAt } = JSON.parse(Buffer.from(bytes).toString()) as Remembered;
    this.failedAt = failedAt;
    if (listedAt > this.list.listedAt) this.take(tools, listedAt);
  }

  async listed(tools: Tool[]): Promise<void> {
    const kept = tools.map(({ name, title, description, inputSchema, annotations }) => ({
      ...{ name, title, description, inputSchema, annotations },
    }));
    if (JSON.stringify(kept).length > MAX_LIST_BYTES)
      throw new Error(`its list of tools passes ${MAX_LIST_BYTES / 2 ** 20} MiB`);
    // Later than any list that this replaces, whatever the other executor's clock said.
    this.take(kept, Math.max(Date.now(), this.list.listedAt + 1));
    this.failedAt = 0;
    await this.remember();
  }

  /** The tools stay: a call to one then says what is wrong, which a missing skill would not. */
  async failed(): Promise<void> {
    await this.recall();
    this.failedAt = Date.now();
    await this.remember();
  }

  private take(tools: Tool[], listedAt: number): void {
    const { name: server, settings } = this.server;
    const { teams } = settings;
    const byName = new Map(tools.map((tool) => [tool.name, tool]));
    const skills = [...byName.values()].map((tool) => skillOf(server, settings, tool));
    const revision = hashOf(JSON.stringify([teams, skills]));
    this.list = create(ToolListSchema, { server, teams, skills, revision, listedAt });
    this.tools = tools;
  }

  /** A cache that fails only costs a start. */
  private async remember(): Promise<void> {
    const record: Remembered = { tools: this.tools, listedAt: this.list.listedAt, failedAt: this.failedAt };
    const bytes = Buffer.from(JSON.stringify(record));
    await this.cache?.set(this.key, bytes, { ttlSeconds: KEPT_SECONDS }).catch(() => {});
  }
}
