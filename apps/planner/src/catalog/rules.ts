import { fromWords, schemaOf } from '@hermes/plans';
import type { Skill } from '@hermes/proto';
import { compileTrigger, matchTriggers } from '@hermes/skill-format';
import type { Logger } from '@hermes/telemetry';
import { mayMatch } from './required-text.js';
import { TriggerIndex } from './trigger-index.js';

/** A longer request has more in it than a rule should answer, and gives a slow pattern more to chew on. */
const MAX_REQUEST_CHARS = 300;

export interface RuleMatch {
  skill: Skill;
  args: Record<string, unknown>;
}

/** Skills' triggers: the requests that need no model. */
export class Rules {
  /** By id, then by hash: a canary has triggers of its own. */
  private readonly patterns = new Map<string, Map<string, RegExp[]>>();
  private readonly index = new TriggerIndex();

  put(id: string, versions: Skill[]): void {
    const ruled = versions.filter(({ triggers, run }) => triggers.length > 0 && run.case);
    if (ruled.length === 0) return;
    this.patterns.set(id, new Map(ruled.map(({ hash, triggers }) => [hash, triggers.map(compileTrigger)])));
    this.index.put(
      id,
      ruled.flatMap(({ triggers }) => triggers),
    );
  }

  remove(id: string): void {
    if (this.patterns.delete(id)) this.index.remove(id);
  }

  /** Of several matches, the one that leaves least to its slots wins, and then the first id. */
  match(
    request: string,
    skillFor: (id: string) => Skill | undefined,
    logger?: Logger,
  ): RuleMatch | undefined {
    const text = request.trim();
    if (text.length > MAX_REQUEST_CHARS) return undefined;
    const lower = text.toLowerCase();
    const triggers = [...this.index.candidates(text)].flatMap((id) => {
      const skill = skillFor(id);
      // A skill that the caller does not trust comes with no triggers.
      return skill?.triggers.length
        ? (this.patterns.get(id)?.get(skill.hash) ?? [])
            .filter((pattern) => mayMatch(pattern, lower))
            .map((pattern) => ({ skill, pattern }))
        : [];
    });
    const matches = matchTriggers(text, triggers, ({ skill }, why) => logger?.warn({ skill: skill.id }, why));
    let best: { skill: Skill; slots: [string, string][]; open: number } | undefined;
    for (const [i, { skill, found }] of matches.entries()) {
      if (matches[i - 1]?.skill === skill) continue;
      const slots = Object.entries(found.groups ?? {}).filter(([, value]) => value?.trim());
      const open = slots.reduce((sum, [, value]) => sum + value.length, 0);
      if (!best || open < best.open || (open === best.open && skill.id < best.skill.id))
        best = { skill, slots, open };
    }
    if (!best) return undefined;
    const { skill, slots } = best;
    return {
      skill,
      args: Object.fromEntries(slots.map(([name, value]) => [name, slotValue(skill, name, value)])),
    };
  }
}

/** A user's words as the type that the parameter wants. What does not convert is left for the schema to refuse. */
export function slotValue(skill: Skill, name: string, words: string): unknown {
  return fromWords(words, schemaOf(skill).properties?.[name]);
}
