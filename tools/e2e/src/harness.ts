import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { clientsOf, startRuntime, type Clients, type Runtime } from '@hermes/cli';
import { loadConfig } from '@hermes/config';
import { LOCAL_ADMIN } from '@hermes/gateway';
import type { Caller, CallOutcome, TurnFinished } from '@hermes/proto';
import { probeMachine, Scratch } from '@hermes/sandbox';
import { startScriptedModel, type ScriptedModel } from '@hermes/scripted-model';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder } from '@hermes/testing';
import { onTestFinished } from 'vitest';

const CLI = resolve(import.meta.dirname, '../../../dist/cli/main.js');
/** Tests download no model, and only those about approvals wait for one. */
const BASE_ENV = { HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword', HERMES_SECURITY_AUTO_APPROVE: '*' };

const scratch = new Scratch();
const { runner } = await probeMachine(scratch, 'auto');
scratch.close();
export const SANDBOX = { 'a sandbox': runner.name === 'bubblewrap' };
export const PYTHON = { Python: runner.has('python3') };

type Env = Record<string, string>;

export async function scripted(script: Parameters<typeof startScriptedModel>[0]): Promise<ScriptedModel> {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  return model;
}

export interface Agent extends Clients, Runtime {
  dataDir: string;
  env: Env;
  ask(text: string, options?: { session?: string; caller?: Caller; signal?: AbortSignal }): Promise<Answer>;
  run(skill: string, args?: object, caller?: Caller): Promise<unknown>;
}

type Answer = Partial<TurnFinished> & { text: string; calls: CallOutcome[] };

/** The runtime in this process. Where there is no sandbox, the tests' own skills run without one. */
export async function startAgent(
  options: { skills?: string[]; env?: Env; dataDir?: string } = {},
): Promise<Agent> {
  const { skills = [], dataDir = scratchFolder() } = options;
  const env = {
    ...BASE_ENV,
    HERMES_SERVER_PORT: '0',
    HERMES_SKILLS_SANDBOX: String(SANDBOX['a sandbox']),
    ...options.env,
  };
  const config = loadConfig({ file: join(scratchFolder({ 'c.yaml': '' }), 'c.yaml'), dataDir, env });
  const runtime = await startRuntime({ config, dataDir, skills, stays: true, env, logger: silentLogger });
  onTestFinished(() => runtime.close());
  const clients = clientsOf(runtime.transport);
  return {
    ...runtime,
    ...clients,
    dataDir,
    env,
    async ask(text, { session = 'test', caller = LOCAL_ADMIN, signal } = {}) {
      const answer: Answer = { text: '', calls: [] };
      for await (const { event } of clients.planner.runTurn(
        { sessionId: session, text },
        { caller, signal },
      )) {
        if (event.case === 'text') answer.text += event.value;
        if (event.case === 'callFinished') answer.calls.push(event.value);
        if (event.case === 'finished') Object.assign(answer, event.value);
      }
      return answer;
    },
    async run(skillId, args = {}, caller = LOCAL_ADMIN) {
      const { resultJson } = await clients.planner.runSkill(
        { skillId, argumentsJson: JSON.stringify(args) },
        { caller },
      );
      return JSON.parse(resultJson) as unknown;
    },
  };
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  done: Promise<{ code: number | null; stdout: string; stderr: string }>;
  /** Resolves once either output holds a match. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
}

/** Starts the built `hsr` in `cwd`, with its data folder there and none of the developer's own settings. */
export function startHsr(cwd: string, args: string[], env: Env = {}): Running {
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd,
    env: { PATH: process.env.PATH, HERMES_DATA_DIR: join(cwd, 'data'), ...BASE_ENV, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]
      .setEncoding('utf8')
      .on('data', (text: string) => ((output[name] += text), child.emit('output')));
  }
  const done = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  onTestFinished(async () => void (child.kill(), await done));
  return {
    child,
    done,
    async printed(pattern) {
      for (
        let ended = false;
        ;
        ended = await Promise.race([once(child, 'output').then(() => false), done.then(() => true)])
      ) {
        const match = pattern.exec(output.stdout + output.stderr);
        if (match) return match;
        if (ended)
          throw new Error(`hsr ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
      }
    },
  };
}

export function hsr(cwd: string, args: string[], env: Env = {}): Running['done'] {
  const { child, done } = startHsr(cwd, args, env);
  child.stdin.end();
  return done;
}

/** The files of a typed Node skill, for `scratchFolder`. */
export function nodeSkill(name: string, handler: string, manifest: object = {}): Record<string, string> {
  return {
    [`${name}/skill.yaml`]: JSON.stringify({
      name,
      description: `The ${name} skill.`,
      effect: 'read',
      run: { node: 'main.mjs' },
      ...manifest,
    }),
    [`${name}/main.mjs`]: handler.includes('export ') ? handler : `export default ${handler};`,
  };
}
