import { create, toBinary } from '@bufbuild/protobuf';
import { Effect, IndexEntrySchema } from '@hermes/proto';
import type { RoutableSkill } from '@hermes/router';
import { ALL_TEAMS, encodeStamp, type SkillIndex } from '@hermes/skill-index';
import { sha256 } from '../routing/sets.js';

const ROWS_PER_WRITE = 200;
const TEAM = 'bench';

/** Writes skills to an index as its builder would, with no store behind them. */
export class PublishedRows {
  /** Each change ends with a new version of this skill, by which a reader can be seen to have caught up. */
  readonly marker = { id: `${TEAM}/marker`, version: 0 };
  private epoch = '';

  constructor(
    private readonly index: SkillIndex,
    private readonly wipe: () => Promise<unknown>,
  ) {}

  /** From nothing. Every row gets a new stamp, as after an upgrade, so a reader must take each one again. */
  async rebuild(skills: RoutableSkill[]): Promise<void> {
    await this.wipe();
    ({ epoch: this.epoch } = await this.index.begin());
    await this.put(skills);
    await this.index.markWhole(this.epoch);
  }

  async put(skills: RoutableSkill[]): Promise<void> {
    await this.write(skills, entryOf);
    await this.mark(skills[0]!);
  }

  async remove(skills: RoutableSkill[]): Promise<void> {
    await this.write(skills, () => new Uint8Array());
    await this.mark(skills[0]!);
  }

  private mark(like: RoutableSkill): Promise<void> {
    return this.write(
      [{ ...like, id: 'marker', description: `${++this.marker.version}`, body: '' }],
      entryOf,
    );
  }

  private async write(skills: RoutableSkill[], encode: (skill: RoutableSkill) => Uint8Array): Promise<void> {
    for (let at = 0; at < skills.length; at += ROWS_PER_WRITE) {
      const some = skills
        .slice(at, at + ROWS_PER_WRITE)
        .map((skill) => ({ ...skill, id: `${TEAM}/${skill.id}` }));
      const before = await this.index.stamps(some.map(({ id }) => id));
      const rows = some.map((skill) => ({
        id: skill.id,
        expected: before.get(skill.id) ?? '',
        stamp: encodeStamp({
          etag: sha256(`${skill.id} ${this.marker.version}`).slice(0, 32),
          sharedWith: [ALL_TEAMS],
        }),
        entry: encode(skill),
      }));
      await this.index.write(this.epoch, rows);
    }
  }
}

function entryOf(skill: RoutableSkill): Uint8Array {
  const kind = skill.body
    ? { hasInstructions: true, source: 'SKILL.md' }
    : { run: { case: 'node' as const, value: 'main.mjs' }, source: 'skill.yaml', files: ['main.mjs'] };
  const stable = { ...skill, ...kind, team: TEAM, effect: Effect.READ };
  return toBinary(
    IndexEntrySchema,
    create(IndexEntrySchema, { id: skill.id, team: TEAM, sharedWith: [ALL_TEAMS], stable }),
  );
}
