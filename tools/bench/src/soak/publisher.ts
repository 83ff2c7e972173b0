import { toBinary } from '@bufbuild/protobuf';
import { SkillPackageSchema, StoreService } from '@hermes/proto';
import { createClient, httpTransport, type Client } from '@hermes/rpc';
import { packSkill } from '@hermes/skill-format';
import { ADMIN } from '../agent.js';
import type { Load } from './load.js';

const SKILLS = 40;
/** For the turns and batch items that had already picked it. */
const GRACE_SECONDS = 30;
const FILLER_CHARS = 8000;

/** By a skill's place in the catalog. Each handler returns the text that replaces RESULT. */
const KINDS = [
  { run: { node: 'main.mjs' }, code: 'export default () => RESULT;' },
  { run: { python: 'main.py' }, code: 'def run(args, context):\n    return RESULT\n' },
  {
    run: { node: 'main.mjs' },
    workspace: true,
    code: `import { writeFileSync } from 'node:fs';
export default (_, { trace_id }) => (writeFileSync('note.txt', trace_id), RESULT);`,
  },
  {
    run: { node: 'main.mjs' },
    state: true,
    code: `export const saveState = () => 'x'.repeat(${FILLER_CHARS});\nexport default () => RESULT;`,
  },
  { run: { command: ['sh', 'main.sh'] }, code: 'echo RESULT' },
];

/** Keeps a catalog of a fixed size changing. */
export class Publisher {
  /** The names that serve, most popular first. */
  private readonly names = Array.from({ length: SKILLS }, (_, place) => `job-${place}`);
  private readonly store: Client<typeof StoreService>;
  private picks = 0;

  constructor(private readonly load: Load) {
    this.store = createClient(StoreService, httpTransport(load.url, undefined));
  }

  async fill(): Promise<void> {
    for (const [place, name] of this.names.entries()) await this.publish(name, place, 0);
    for (const name of this.names) await this.untilServing(name, 0);
  }

  /** A skill's id, by about Zipf's law. The golden ratio draws it, so every run picks the same places. */
  pick(): string {
    const place = Math.floor((SKILLS + 1) ** ((++this.picks * 0.6180339887) % 1)) - 1;
    return `default/${this.names[place]}`;
  }

  /** Two changes in three are a new version; the third is a new skill in place of an old one. */
  async change(n: number): Promise<void> {
    const { load } = this;
    const place = (n * 7) % SKILLS;
    const old = this.names[place] as string;
    const name = n % 3 === 0 ? `job-${SKILLS + n}` : old;
    await this.publish(name, place, n);
    await this.untilServing(name, n);
    if (name === old) return void load.counts.new_versions++;
    this.names[place] = name;
    load.counts.new_skills++;
    await load.wait(GRACE_SECONDS);
    await this.store.changeRelease({ id: old, change: { case: 'unpublish', value: true } }, ADMIN);
    await load.until(`${old} to go`, 30, async () => (await this.call(old)).status === 404);
    load.counts.removed_skills++;
  }

  private async publish(name: string, place: number, edition: number): Promise<void> {
    const { code, ...kind } = KINDS[place % KINDS.length] as (typeof KINDS)[number];
    const files = {
      'skill.yaml': JSON.stringify({ name, description: `Run ${name}.`, effect: 'read', ...kind }),
      [kind.run.node ?? kind.run.python ?? 'main.sh']: code.replace('RESULT', `"edition_${edition}_ran"`),
      'notes.txt': 'x'.repeat(FILLER_CHARS),
    };
    const contents = Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) }));
    const content = toBinary(SkillPackageSchema, packSkill(name, contents));
    const [result] = (await this.store.publishSkills({ packages: [{ content }] }, ADMIN)).results;
    if (!result?.changed) throw new Error(`${name} was not published: ${result?.error}`);
  }

  private untilServing(name: string, edition: number): Promise<void> {
    return this.load.until(`edition ${edition} of ${name}`, 30, async () =>
      (await this.call(name)).text.includes(`edition_${edition}_ran`),
    );
  }

  private call(name: string): ReturnType<Load['send']> {
    return this.load.send('POST', '/v1/skills/run', JSON.stringify({ skill: `default/${name}` }));
  }
}
