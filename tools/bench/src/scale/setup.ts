import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startCluster, type Cluster, type ClusterOptions } from '@hermes/cluster';
import { runSkill, startScriptedModel, type Move, type SeenRequest } from '@hermes/scripted-model';
import { setTimeout } from 'node:timers/promises';

export const SKILLS = 48;
const TICKS_PER_SECOND = 100;

export interface Rig {
  cluster: Cluster;
  /** How long each model call takes. */
  latency: { ms: number };
  /** When each turn's last model call was answered. */
  answeredAt: number[];
}

/** A cluster with small Node skills, and a scripted model that calls the skill named in the request and then answers. */
export async function withRig<T>(options: ClusterOptions, work: (rig: Rig) => Promise<T>): Promise<T> {
  const [latency, answeredAt] = [{ ms: 0 }, [] as number[]];
  const model = await startScriptedModel(async ({ messages }: SeenRequest): Promise<Move> => {
    model.requests.length = 0;
    if (latency.ms > 0) await setTimeout(latency.ms);
    const { role, content } = messages.at(-1) ?? {};
    if (role === 'user') return runSkill(/Use (job-\d+)/.exec(content ?? '')?.[1] ?? 'job-0');
    answeredAt.push(performance.now());
    return content?.includes('"ran"') ? 'The job is done, and all went well with it.' : `Failed: ${content}`;
  });
  const folder = mkdtempSync(join(tmpdir(), 'hsr-scale-'));
  for (let i = 0; i < SKILLS; i++) {
    const manifest = {
      name: `job-${i}`,
      description: `Run job number ${i}.`,
      effect: 'read',
      run: { node: 'main.mjs' },
    };
    mkdirSync(join(folder, manifest.name));
    writeFileSync(join(folder, manifest.name, 'skill.yaml'), JSON.stringify(manifest));
    writeFileSync(join(folder, manifest.name, 'main.mjs'), `export default () => ({ ran: ${i} });`);
  }
  let cluster: Cluster | undefined;
  try {
    const env = { ...model.env, HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword', ...options.env };
    cluster = await startCluster({ ...options, env, skills: [folder] });
    return await work({ cluster, latency, answeredAt });
  } finally {
    await Promise.all([cluster?.stop(), model.close()]);
    rmSync(folder, { recursive: true });
  }
}

export function post(url: string, body: object | string, headers: object = {}): Promise<Response> {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  return fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: text,
  });
}

/** One streamed turn. `ok` only if it ran its skill and the stream came to its end. */
export async function chat(
  url: string,
  session: string,
  job = 0,
): Promise<{ ok: boolean; response?: Response }> {
  const body = { stream: true, messages: [{ role: 'user', content: `Use job-${job} now.` }] };
  try {
    const response = await post(`${url}/v1/chat/completions`, body, { 'x-session-id': session });
    const text = await response.text();
    return {
      ok: text.includes('"done, "') && text.includes('[DONE]') && !text.includes('"error"'),
      response,
    };
  } catch {
    return { ok: false };
  }
}

/** The processor time of a process and all below it, on Linux. */
export function cpuMs(pid: number | undefined): number {
  const stats = readdirSync('/proc').flatMap((name) => {
    try {
      const fields = readFileSync(`/proc/${Number(name)}/stat`, 'utf8')
        .replace(/^.*\) /s, '')
        .split(' ')
        .map(Number);
      return [
        { pid: Number(name), parent: fields[1], ticks: fields.slice(11, 15).reduce((sum, n) => sum + n) },
      ];
    } catch {
      return [];
    }
  });
  const under = (root: number | undefined): number =>
    stats.reduce(
      (sum, stat) => sum + (stat.pid === root ? stat.ticks : stat.parent === root ? under(stat.pid) : 0),
      0,
    );
  return (under(pid) * 1000) / TICKS_PER_SECOND;
}

export function residentMb(pid: number | undefined): number {
  return Math.round(Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024);
}
