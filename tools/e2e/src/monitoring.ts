import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { toBinary } from '@bufbuild/protobuf';
import { SkillPackageSchema } from '@hermes/proto';
import { packSkill } from '@hermes/skill-format';
import { parse } from 'yaml';
import { nodeSkill } from './harness.js';

const read = (name: string): unknown =>
  parse(readFileSync(resolve(import.meta.dirname, '../../../deploy/monitoring', name), 'utf8'));

/** Every query of the dashboard and the alert rules. */
export function shippedQueries(): string[] {
  const queries: string[] = [];
  JSON.stringify([read('dashboard.json'), read('alerts.yaml')], (key, value: unknown) => {
    if (key === 'expr') queries.push(value as string);
    return value;
  });
  return queries;
}

/** The metrics, labels and exact label values that a query uses, and that no exported sample has. */
export function unexported(query: string, exported: string): string[] {
  const grouping = [...query.matchAll(/ by \((.*?)\)/g)].flatMap(([, labels = '']) => labels.split(', '));
  return [...query.matchAll(/(hermes_\w+)(?:\{(.*?)\})?/g)].flatMap(([, name = '', selector = '']) => {
    const samples = exported.split('\n').filter((line) => /^\w+/.exec(line)?.[0] === name);
    if (samples.length === 0) return [name];
    const matchers = [...selector.matchAll(/(\w+)(=~|!~|!=|=)(".*?")/g)].map(([whole, label, how]) =>
      how === '=' ? whole : `${label}="`,
    );
    const grouped = query.includes(`) (rate(${name}`) || query.includes(`) (${name}`) ? grouping : [];
    return [...matchers, ...grouped.map((label) => `${label}="`)]
      .filter((text) => !samples.some((line) => line.includes(`{${text}`) || line.includes(`,${text}`)))
      .map((text) => `${name} ${text}`);
  });
}

/** A small skill, as `publishSkills` takes it. */
export function packedSkill(name: string): { content: Uint8Array } {
  const files = Object.entries(nodeSkill(name, '() => 1')).map(([path, text]) => ({
    path: basename(path),
    content: Buffer.from(text),
  }));
  return { content: toBinary(SkillPackageSchema, packSkill(name, files)) };
}
