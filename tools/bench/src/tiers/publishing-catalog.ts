import { packSkill } from '@hermes/skill-format';
import { publish, type SkillStore } from '@hermes/skill-store';
import pLimit from 'p-limit';

const VERBS = ['List', 'Create', 'Summarise', 'Check', 'Export', 'Compare', 'Archive'];
const THINGS = [
  'invoices',
  'tickets',
  'shipments',
  'contracts',
  'alerts',
  'meetings',
  'orders',
  'backups',
  'leads',
];
const TEAMS = 10;

/** The files of a made-up skill: a manifest of about 2 KB, and a script. */
export function skillFiles(name: string, n: number): { path: string; content: Uint8Array }[] {
  const description = `${VERBS[n % VERBS.length]} the ${THINGS[n % THINGS.length]} of system ${n}.`;
  const steps = Array.from(
    { length: 25 },
    (_, i) => `${i + 1}. Run scripts/step.py ${i} and read what it prints for system ${n}.`,
  );
  const manifest = ['---', `name: ${name}`, `description: ${description}`, '---', ...steps].join('\n');
  return [
    { path: 'SKILL.md', content: Buffer.from(manifest) },
    { path: 'scripts/step.py', content: Buffer.from(`print(${n})\n`) },
  ];
}

/** Publishes the skills numbered from `from` up to `to`, spread over ten teams, the caller's among them. */
export async function fillStore(store: SkillStore, from: number, to: number): Promise<void> {
  const numbers = Array.from({ length: to - from }, (_, i) => from + i);
  await pLimit(16).map(numbers, (n) => {
    const name = `skill-${n}`;
    const pkg = packSkill(name, skillFiles(name, n));
    return publish(store, {
      id: `${n % TEAMS === 0 ? 'default' : `team-${n % TEAMS}`}/${name}`,
      pkg,
      by: 'bench',
    });
  });
}
