import { createRequire } from 'node:module';
import { setTimeout } from 'node:timers/promises';
import { shared } from '@hermes/platform';
import type * as Prometheus from 'prom-client';
import { DEFINITIONS, type Definition } from './definitions.js';

export { DEFINITIONS };

type Name = keyof typeof DEFINITIONS;
type Labels<N extends Name> = Record<(typeof DEFINITIONS)[N]['labels'][number], string | number>;

export interface Metrics {
  /** Adds to a counter, or observes a histogram's value. */
  add<N extends Name>(name: N, labels: Labels<N>, value?: number): void;
  /** Gives a gauge, or a counter that is kept elsewhere, its present value. */
  set<N extends Name>(name: N, labels: Labels<N>, value: number): void;
  remove<N extends Name>(name: N, labels: Labels<N>): void;
  /** `read` runs before each scrape. If it fails or is slow, its metrics keep their last values. */
  onScrape(read: () => unknown): void;
  render(): Promise<{ contentType: string; text: string }>;
}

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120];
/** A scrape matters most in an outage, so it waits no longer than this for a server. */
const PATIENCE_MS = 2000;

/** Many at once cost a third as much as each alone, in a turn. */
const ADDED_AT_ONCE = 500;

const NOWHERE: Metrics = {
  add() {},
  set() {},
  remove() {},
  onScrape() {},
  render: async () => ({ contentType: 'text/plain', text: '' }),
};

/** Nobody scrapes a one-shot command, so it loads no client. */
export const metricsOf = shared(({ stays }) => (stays ? createMetrics() : NOWHERE));

function createMetrics(): Metrics {
  const client = createRequire(import.meta.url)('prom-client') as typeof Prometheus;
  const register = new client.Registry();
  const kinds = { counter: client.Counter, gauge: client.Gauge, histogram: client.Histogram };
  const made = new Map<Name, Prometheus.Counter | Prometheus.Gauge | Prometheus.Histogram>();
  const readers: (() => Promise<unknown>)[] = [];
  const pending: [Name, Record<string, string | number>, number][] = [];
  let scraped = false;

  function metric(name: Name): Prometheus.Counter | Prometheus.Gauge | Prometheus.Histogram {
    const { kind, help, labels: labelNames }: Definition = DEFINITIONS[name];
    if (!made.has(name)) {
      const options = { name: `hermes_${name}`, help, labelNames, buckets: SECONDS, registers: [register] };
      made.set(name, new kinds[kind](options));
    }
    return made.get(name) as Prometheus.Counter;
  }

  function addPending(): void {
    for (const [name, labels, value] of pending.splice(0)) {
      const found = metric(name);
      if ('observe' in found) found.observe(labels, value);
      else found.inc(labels, value);
    }
  }

  return {
    add(name, labels, value = 1) {
      if (pending.push([name, labels, value]) >= ADDED_AT_ONCE) addPending();
    },
    set(name, labels, value) {
      const found = metric(name) as Prometheus.Counter;
      found.remove(labels);
      found.inc(labels, value);
    },
    remove(name, labels) {
      addPending();
      (metric(name) as Prometheus.Counter).remove(labels);
    },
    onScrape(read) {
      // Scrapes take no key, so those that overlap share one reading.
      let reading: Promise<unknown> | undefined;
      readers.push(
        () =>
          (reading ??= Promise.resolve()
            .then(read)
            .finally(() => (reading = undefined))),
      );
    },
    async render() {
      // These watch the event loop and the collector, which is waste until someone asks.
      if (!scraped) client.collectDefaultMetrics({ register });
      scraped = true;
      const readings = Promise.allSettled(readers.map((read) => read()));
      await Promise.race([readings, setTimeout(PATIENCE_MS, undefined, { ref: false })]);
      addPending();
      return { contentType: register.contentType, text: await register.metrics() };
    },
  };
}
