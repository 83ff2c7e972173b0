import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { scratchFolder } from '@hermes/testing';
import { vi } from 'vitest';
import { startAgent, type Agent } from '../harness.js';

export const PACKAGES = resolve(import.meta.dirname, '../../../../node_modules/@modelcontextprotocol');

export interface Wayward {
  entry: object;
  /** Of every process that it has had. */
  pids(): number[];
  running(): number[];
  /** From now on it does not have these tools, or fails these methods. */
  hide(...tools: string[]): void;
}

export function wayward({ env, ...settings }: { env?: object; [key: string]: unknown } = {}): Wayward {
  const folder = scratchFolder({ pids: '', hidden: '' });
  const pids = (): number[] =>
    readFileSync(join(folder, 'pids'), 'utf8').split('\n').filter(Boolean).map(Number);
  const args = [join(import.meta.dirname, 'wayward-server.mjs')];
  return {
    entry: { command: process.execPath, args, env: { FOLDER: folder, ...env }, ...settings },
    pids,
    running: () => pids().filter(isRunning),
    hide: (...tools) => writeFileSync(join(folder, 'hidden'), tools.join(' ')),
  };
}

/** An orphan that has ended stays a zombie where the first process reaps none. */
function isRunning(pid: number): boolean {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .startsWith('Z');
  } catch {
    return false;
  }
}

export function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  return vi.waitFor(check, { timeout: 45_000, interval: 100 });
}

export async function idsOf({ catalog }: Agent, caller = LOCAL_ADMIN): Promise<string[]> {
  const { skills } = await catalog.listSkills({ limit: 1000 }, { caller });
  return skills.map(({ skill }) => skill?.id ?? '');
}

/** A runtime with these servers, once it has the skills named in `awaited`. */
export async function agentWith(
  servers: Record<string, object>,
  awaited: string[],
  options: Parameters<typeof startAgent>[0] = {},
): Promise<Agent> {
  const agent = await startAgent({
    ...options,
    env: { HERMES_MCPSERVERS: JSON.stringify(servers), ...options.env },
  });
  await eventually(async () => {
    const ids = await idsOf(agent);
    const missing = awaited.filter((id) => !ids.includes(id));
    if (missing.length > 0) throw new Error(`Still no ${missing.join(', ')}`);
  });
  return agent;
}
