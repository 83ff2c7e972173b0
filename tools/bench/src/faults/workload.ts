import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runSkill, type Move, type SeenRequest } from '@hermes/scripted-model';

/** A run moves on through this many copies of the write skill, so that it keeps needing the store. */
const WRITE_SKILLS = 40;

const HANDLERS: Record<string, string> = {
  echo: 'export default async ({ id }) => ({ id });',
  note: `import { writeFileSync } from 'node:fs';
export default async ({ id }) => (writeFileSync('note.txt', id), { id });`,
};

/** Of every ten items: four writes, three of them direct; and six reads or idempotent calls, four of them direct. */
const MIX = ['write', 'set', 'ask look', 'write', 'echo', 'ask write', 'set', 'write', 'note', 'ask look'];

export interface Item {
  id: string;
  writes: boolean;
  line: object;
}

export function writeSkills(folder: string, witnessUrl: string): void {
  const write = { effect: 'write', run: { http: `${witnessUrl}/write` } };
  const manifests = {
    ...Object.fromEntries(Array.from({ length: WRITE_SKILLS }, (_, n) => [`write-${n}`, write])),
    look: { effect: 'read', run: { http: `${witnessUrl}/look` } },
    set: { effect: 'idempotent', run: { http: `${witnessUrl}/set` } },
    echo: { effect: 'read', run: { node: 'main.mjs' } },
    note: { effect: 'idempotent', workspace: true, run: { node: 'main.mjs' } },
  };
  const parameters = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
  for (const [name, manifest] of Object.entries(manifests)) {
    mkdirSync(join(folder, name), { recursive: true });
    const yaml = JSON.stringify({
      name,
      description: `The ${name} skill.`,
      parameters,
      timeout_ms: 60_000,
      ...manifest,
    });
    writeFileSync(join(folder, name, 'skill.yaml'), yaml);
    if (HANDLERS[name]) writeFileSync(join(folder, name, 'main.mjs'), HANDLERS[name]);
  }
}

export const promptFor = (skill: string, id: string): string => `Please run ${skill} for ${id}.`;

export function itemsOf(name: string, length: number): Item[] {
  return Array.from({ length }, (_, n) => {
    const [id, kind] = [`${name}-${n}`, MIX[n % MIX.length] as string];
    const skill = kind
      .replace('ask ', '')
      .replace('write', `write-${Math.floor((n * WRITE_SKILLS) / length)}`);
    const work = kind.startsWith('ask') ? { prompt: promptFor(skill, id) } : { skill, arguments: { id } };
    return { id, writes: kind.endsWith('write'), line: { custom_id: id, ...work } };
  });
}

/** Calls the skill that it is asked to, once, and answers with what it was told, be that an error. */
export function modelsMove({ messages }: SeenRequest): Move {
  const { role, content } = messages.at(-1) ?? {};
  if (role === 'tool') return `It said ${content}`;
  const [, skill, id] = [...(content ?? '').matchAll(/Please run (\S+) for (\S+)\./g)].at(-1) ?? [];
  return skill && role === 'user' ? runSkill(skill, { id }) : 'Nothing to add.';
}
