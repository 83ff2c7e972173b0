import { readdirSync } from 'node:fs';
import { APPS, type AppProcess, type Cluster } from '@hermes/cluster';
import { usageOfTree } from '@hermes/sandbox';
import { Redis } from 'ioredis';
import { round } from '../benchmark.js';
import { cpuMs, residentMb } from '../scale/setup.js';
import { heapMb, pidOf } from './heap.js';

/** Reads, from outside, all that must stay flat in a cluster with one replica of each app. */
export class Gauges {
  /** Each is evenly spaced over the run. */
  readonly series: Record<string, number[]> = {};
  private readonly apps: (readonly [string, AppProcess])[];
  private readonly redis: Redis;
  private readonly began: { at: number; cpuMs: number };

  constructor(private readonly cluster: Cluster) {
    this.apps = APPS.flatMap((name) =>
      cluster.apps[name].map((app) => [name.replace('-', '_'), app] as const),
    );
    this.redis = new Redis(cluster.redis.url);
    this.began = { at: performance.now(), cpuMs: cpuMs(process.pid) };
  }

  async sample(): Promise<void> {
    for (const [name, app] of this.apps) {
      const pid = pidOf(app);
      this.note(`${name}_mb`, residentMb(pid));
      this.note(`${name}_descriptors`, readdirSync(`/proc/${pid}/fd`).length);
      this.note(`${name}_children`, usageOfTree(pid).pids.length - 1);
    }
    const keys = await this.redis.keys('*');
    this.note('redis_keys', keys.length);
    this.note('redis_keys_but_call_counts', keys.filter((key) => !key.includes(':meta:calls:')).length);
    this.note('redis_mb', Number(/used_memory:(\d+)/.exec(await this.redis.info('memory'))?.[1]) / 2 ** 20);
  }

  /** A small leak shows here long before it does in resident memory. Rare, as a forced collection flatters that. */
  async sampleHeaps(): Promise<void> {
    for (const [name, app] of this.apps) {
      const problems = app.log.filter((line) => /"level":("(warn|error|fatal)"|[456]0)/.test(line));
      for (const line of problems.slice(-5)) console.error(`${app.name}: ${line}`);
      this.note(`${name}_heap_mb`, await heapMb(app));
    }
  }

  latest(): Record<string, number> {
    return Object.fromEntries(
      Object.entries(this.series).map(([name, all]) => [name, round(all.at(-1) ?? NaN, 2)]),
    );
  }

  /** Redis's keys, counted by the shape of their names. */
  async keyPatterns(): Promise<Record<string, number>> {
    const counts: Record<string, number> = {};
    for (const key of await this.redis.keys('*')) {
      const pattern = key.replace(/[0-9a-f-]{16,}|\d+/g, '#');
      counts[pattern] = (counts[pattern] ?? 0) + 1;
    }
    return counts;
  }

  async executorCounts(): Promise<Record<string, number>> {
    const text = await (await fetch(`${this.cluster.apps['skill-executor'][0]?.url}/metrics`)).text();
    const valueOf = (metric: string): number => Number(text.split(`\nhermes_${metric} `)[1]?.split('\n')[0]);
    return {
      evictions: valueOf('evictions_total'),
      calls_from_memory: valueOf('skill_calls_total{tier="memory"}'),
      calls_from_cache: valueOf('skill_calls_total{tier="cache"}'),
      calls_from_store: valueOf('skill_calls_total{tier="store"}'),
    };
  }

  /** By the apps, their servers and the load together. A sandbox's share is lost once it has been killed. */
  coresUsed(): number {
    return round((cpuMs(process.pid) - this.began.cpuMs) / (performance.now() - this.began.at), 2);
  }

  close(): void {
    this.redis.disconnect();
  }

  private note(name: string, value: number): void {
    (this.series[name] ??= []).push(value);
  }
}
