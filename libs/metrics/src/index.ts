import { createRequire } from 'node:module';
import { shared } from '@hermes/platform';
import type * as Prometheus from 'prom-client';
import { DEFINITIONS, type Definition } from './definitions.js';

type Name = keyof typeof DEFINITIONS;
type Labels<N extends Name> = Record<(typeof DEFINITIONS)[N]['labels'][number], string | number>;

export interface Metrics {
  /** Adds to a counter, or observes a histogram's value. */
  add<N extends Name>(name: N, labels: Labels<N>, value?: number): void;
  /** Gives a gauge, or a counter that is kept elsewhere, its present value. */
  set<N extends Name>(name: N, labels: Labels<N>, value: number): void;
  /** `read` runs before each scrape. If it fails, its metrics keep their last values. */
  onScrape(read: () => unknown): void;
  render(): Promise<{ contentType: string; text: string }>;
}

const NOWHERE: Metrics = {
  add() {},
  set() {},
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
  const readers: (() => unknown)[] = [];
  let scraped = false;

  function metric(name: Name): Prometheus.Counter | Prometheus.Gauge | Prometheus.Histogram {
    const { kind, help, labels: labelNames }: Definition = DEFINITIONS[name];
    if (!made.has(name))
      made.set(name, new kinds[kind]({ name: `hermes_${name}`, help, labelNames, registers: [register] }));
    return made.get(name) as Prometheus.Counter;
  }

  return {
    add(name, labels, value = 1) {
      const found = metric(name);
      if ('observe' in found) found.observe(labels, value);
      else found.inc(labels, value);
    },
    set(name, labels, value) {
      const found = metric(name) as Prometheus.Counter;
      found.remove(labels);
      found.inc(labels, value);
    },
    onScrape: (read) => void readers.push(read),
    async render() {
      // These watch the event loop and the collector, which is waste until someone asks.
      if (!scraped) client.collectDefaultMetrics({ register });
      scraped = true;
      await Promise.allSettled(readers.map(async (read) => read()));
      return { contentType: register.contentType, text: await register.metrics() };
    },
  };
}
