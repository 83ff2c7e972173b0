// The package's public API. Its declarations are published alone, so no signature may name another module's type.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { redactingLogger } from '@hermes/audit';
import { defaultDataDir, loadConfig } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { Ending } from '@hermes/proto';
import type { CallOptions } from '@hermes/rpc';
import { checkTeam } from '@hermes/skill-store';
import { newTraceId } from '@hermes/telemetry';
import { clientsOf } from './clients.js';
import { startRuntime } from './runtime.js';

export interface HermesOptions {
  /** As `--config`. */
  configFile?: string;
  /** As `--data-dir`. */
  dataDir?: string;
  /** As `--skills`: folders and catalog files, in place of the starter skills. */
  skills?: string[];
  /** Variables on top of the process's own. They can set any configuration key. */
  env?: Record<string, string | undefined>;
}

export interface RequestOptions {
  /** Who is asking, with no roles. By default it is the admin that `hsr` acts as. */
  caller?: { team: string; user: string };
  signal?: AbortSignal;
}

export interface AskOptions extends RequestOptions {
  /** The conversation to go on with, made on first use. By default a new one. */
  session?: string;
  /** Files for its workspace, by path. */
  files?: Record<string, string | Uint8Array>;
  /** Gets the answer piece by piece. */
  onText?: (text: string) => void;
}

export interface Answer {
  text: string;
  session: string;
  /**
   * "answered"; "paused" if the text is a question for the next message to answer; or why it stopped short, such as
   * "needs_model", "rule_failed", "max_steps", "timed_out", "cut_off", "stuck" or "refused". More may be added.
   */
  ending: string;
  /** The ids of the skills that were run or loaded. */
  skills: string[];
  /** The paths that were made or changed. */
  files: string[];
  usage: { promptTokens: number; completionTokens: number };
}

/** A method rejects with an Error whose `code` is one of the HTTP API's. */
export interface Hermes {
  /** Takes one turn. */
  ask(text: string, options?: AskOptions): Promise<Answer>;
  /** The best matches first, 10 by default. It needs no model. */
  findSkills(
    query: string,
    options?: RequestOptions & { limit?: number },
  ): Promise<{ id: string; name: string; description: string }[]>;
  /** Returns the skill's result. It needs no model. */
  runSkill(id: string, args?: object, options?: RequestOptions & { session?: string }): Promise<unknown>;
  readFile(session: string, path: string, options?: RequestOptions): Promise<Uint8Array>;
  /** Stops its sandboxes and timers, so that the program can end. */
  close(): Promise<void>;
}

/** Starts the runtime in this process. It opens no port. */
export async function startHermes(options: HermesOptions = {}): Promise<Hermes> {
  const env = { ...process.env, ...options.env };
  const dataDir = resolve(options.dataDir ?? defaultDataDir(env));
  const skills = (options.skills ?? []).map((path) => resolve(path));
  const missing = skills.find((path) => !existsSync(path));
  if (missing) throw new HermesError('not_found', `skills: there is no file or folder ${missing}.`);
  const config = loadConfig({ file: options.configFile, dataDir, env });
  const logger = await redactingLogger(config, env, { plain: true });
  const runtime = await startRuntime({ config, dataDir, skills, stays: true, env, logger });
  let closed = false;
  const { planner, catalog } = clientsOf((...call) => {
    if (closed) throw new HermesError('unavailable', 'This runtime has been closed.');
    return runtime.transport(...call);
  });

  return {
    async ask(text, { session = randomUUID(), files = {}, onText, ...rest } = {}) {
      const attachments = Object.entries(files).map(([path, content]) => ({
        path,
        content: Buffer.from(content),
      }));
      let [said, answer]: [string, Answer?] = [''];
      for await (const { event } of planner.runTurn(
        { sessionId: session, text, attachments },
        callOf(rest),
      )) {
        if (event.case === 'text') {
          said += event.value;
          onText?.(event.value);
        }
        if (event.case !== 'finished') continue;
        const { promptTokens = 0, completionTokens = 0 } = event.value.usage ?? {};
        answer = {
          text: said,
          session,
          ending: Ending[event.value.ending].toLowerCase(),
          skills: event.value.skillIds,
          files: event.value.files.map(({ path }) => path),
          usage: { promptTokens, completionTokens },
        };
      }
      if (!answer) throw new HermesError('unavailable', 'The turn ended with no outcome.');
      return answer;
    },
    async findSkills(query, { limit = 10, ...rest } = {}) {
      const found = await catalog.listSkills({ query, limit }, callOf(rest));
      return found.skills
        .flatMap(({ skill }) => skill ?? [])
        .map(({ id, name, description }) => ({ id, name, description }));
    },
    async runSkill(skillId, args = {}, { session: sessionId, ...rest } = {}) {
      const request = { skillId, argumentsJson: JSON.stringify(args), sessionId };
      return JSON.parse((await planner.runSkill(request, callOf(rest))).resultJson) as unknown;
    },
    readFile: async (sessionId, path, rest = {}) =>
      (await planner.getFile({ sessionId, path }, callOf(rest))).content,
    close() {
      closed = true;
      return runtime.close();
    },
  };
}

function callOf({ caller, signal }: RequestOptions): CallOptions {
  if (caller && ![caller.team, caller.user].every((name) => typeof name === 'string' && name !== ''))
    throw new HermesError('invalid_request', 'caller needs a team and a user, as strings.');
  const who = caller && { team: checkTeam(caller.team), user: caller.user, roles: [] };
  return { caller: { ...LOCAL_ADMIN, ...who, traceId: newTraceId() }, signal };
}
