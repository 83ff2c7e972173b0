import { readFileSync } from 'node:fs';

export type Figures = Record<string, number | string>;

export interface BenchmarkOptions {
  /** The folder of public evaluation sets; see docs/benchmarks.md. Throws if `--data` was not given. */
  data: () => string;
  /** The command line's remaining words, for a benchmark's own flags. */
  args: string[];
}

/** What each benchmark's `run.ts` exports as `run`. Tables and progress go to standard error. */
export type Benchmark = (options: BenchmarkOptions) => Promise<Figures>;

export function readJsonLines<T>(file: string): T[] {
  return readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => JSON.parse(line) as T);
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** `share` is from 0 to 1. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)] ?? NaN;
}

export function round(value: number, digits = 3): number {
  return Number(value.toFixed(digits));
}
