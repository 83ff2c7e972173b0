import { redactorOf } from '@hermes/audit';
import { HermesError, toHermesError } from '@hermes/errors';
import { ExecutorService, McpService, type Caller } from '@hermes/proto';
import { served, withDeadline, type Served } from '@hermes/rpc';
import type { Executor } from '../executor.js';
import { checkTeam } from '../isolation.js';
import type { Parts } from '../parts.js';
import { callTool } from './call-tool.js';
import { ResultCache } from './result-cache.js';
import { createMcpService } from './service.js';
import type { ToolServer } from './tool-server.js';
import { ToolServers } from './tool-servers.js';
import { toolOf } from './tool-skill.js';

/** A process costs far more than a sandbox, so a server is started ahead only for a likely call. */
const PREWARM_CHANCE = 0.5;

/** The executor's services, with calls to the tools of MCP servers taken aside. */
export function startMcp({ platform, memory, cache, loader }: Parts, executor: Executor): Served[] {
  const { config } = platform;
  const servers = platform.own(new ToolServers({ platform, memory, cache }));
  const results = new ResultCache(cache);

  function serverFor(name: string, { team }: Caller): ToolServer | undefined {
    const server = servers.byName.get(name);
    return server?.settings.teams.some((allowed) => allowed === '*' || allowed === team) ? server : undefined;
  }

  const execute: Executor['execute'] = async (request, call) => {
    const named = toolOf(request.skill);
    if (!named) return executor.execute(request, call);
    const late = (): Error =>
      new HermesError(
        'timeout',
        `${request.skill?.id} did not answer within ${request.timeoutMs} ms (its timeout_ms).`,
      );
    const { signal, release } = withDeadline(call.signal, request.timeoutMs, late);
    const server = serverFor(named.server, call.caller);
    try {
      checkTeam(config, call.caller);
      if (!server) throw new HermesError('not_found', `There is no MCP server "${named.server}".`);
      const { json, tier } = await callTool({ ...call, signal, server, tool: named.tool, request }, results);
      if (server.link.current?.pid) memory.used(server.link);
      return { outcome: { case: 'resultJson', value: json }, tier };
    } catch (error) {
      call.signal.throwIfAborted();
      if (signal.aborted) server?.suspect();
      const { code, message } = toHermesError(error);
      return { outcome: { case: 'failure', value: { code, message: redactorOf(platform).text(message) } } };
    } finally {
      release();
    }
  };

  const prewarm: Executor['prewarm'] = async (request, call) => {
    checkTeam(config, call.caller);
    for (const { skill, chance } of request.candidates) {
      const server = serverFor(toolOf(skill)?.server ?? '', call.caller);
      if (!server || server.problem || chance < PREWARM_CHANCE) continue;
      const { link } = server;
      if (!memory.wouldAdmit(link.key, link)) continue;
      // A call would report the same failure.
      link.use({ signal: new AbortController().signal, keep: true }, async () => {}).catch(() => {});
    }
    const candidates = request.candidates.filter(({ skill }) => !toolOf(skill));
    return executor.prewarm({ ...request, candidates }, call);
  };

  const readSkill: Executor['readSkill'] = async (request, call) => {
    if (!toolOf(request.skill)) return executor.readSkill(request, call);
    throw new HermesError('not_found', `${request.skill?.id} is a tool of an MCP server, and has no files.`);
  };

  return [
    served(ExecutorService, { ...executor, execute, prewarm, readSkill }),
    served(McpService, createMcpService(config, servers, loader)),
  ];
}
