import type { Skill } from '@hermes/proto';
import { compileTrigger, type JsonSchema } from '@hermes/skill-format';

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

  put(id: string, versions: Skill[]): void {
    const ruled = versions.filter(({ triggers, run }) => triggers.length > 0 && run.case);
    if (ruled.length > 0)
      this.patterns.set(id, new Map(ruled.map(({ hash, triggers }) => [hash, triggers.map(compileTrigger)])));
  }

  remove(id: string): void {
    this.patterns.delete(id);
  }

  /** Of several matches, the one that leaves least to its slots wins, and then the first id. */
  match(request: string, skillFor: (id: string) => Skill | undefined): RuleMatch | undefined {
    const text = request.trim();
    if (text.length > MAX_REQUEST_CHARS) return undefined;
    let best: { skill: Skill; slots: [string, string][]; open: number } | undefined;
    for (const [id, patterns] of this.patterns) {
      const skill = skillFor(id);
      for (const pattern of patterns.get(skill?.hash ?? '') ?? []) {
        const found = pattern.exec(text);
        if (!found || !skill) continue;
        const slots = Object.entries(found.groups ?? {}).filter(([, value]) => value?.trim());
        const open = slots.reduce((sum, [, value]) => sum + value.length, 0);
        if (!best || open < best.open || (open === best.open && id < best.skill.id))
          best = { skill, slots, open };
        break;
      }
    }
    if (!best) return undefined;
    const { skill, slots } = best;
    return {
      skill,
      args: Object.fromEntries(slots.map(([name, value]) => [name, slotValue(skill, name, value)])),
    };
  }
}

function schemaOf(skill: Skill): JsonSchema {
  return JSON.parse(skill.parametersJson || '{}') as JsonSchema;
}

/** A user's words as the type that the parameter wants. What does not convert is left for the schema to refuse. */
export function slotValue(skill: Skill, name: string, words: string): unknown {
  const convert = (text: string, schema: JsonSchema = {}): unknown => {
    const types = [schema.type].flat();
    const option = [schema.enum ?? []]
      .flat()
      .find((value) => String(value).toLowerCase() === text.toLowerCase());
    if (option !== undefined) return option;
    if (types.includes('string')) return text;
    if (types.includes('array'))
      return text.split(/[,，、]/).map((item) => convert(item.trim(), schema.items));
    if (types.includes('boolean') && /^(yes|true|on|no|false|off)$/i.test(text))
      return /^(yes|true|on)$/i.test(text);
    const isNumber =
      /^[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d+)?(e[+-]?\d+)?$/i.test(text) && /^[+-]?\.?\d/.test(text);
    return isNumber && (types.includes('number') || types.includes('integer'))
      ? Number(text.replaceAll(',', ''))
      : text;
  };
  return convert(words.trim(), schemaOf(skill).properties?.[name]);
}

/** The first required argument that has neither a value nor a default, and how to ask for it. */
export function missingSlot(
  skill: Skill,
  args: Record<string, unknown>,
): { name: string; question: string } | undefined {
  const { required = [], properties = {} } = schemaOf(skill);
  const name = required.find((key) => args[key] === undefined && properties[key]?.default === undefined);
  if (name === undefined) return undefined;
  const { description, enum: options } = properties[name] ?? {};
  const hint = [description?.replace(/\.$/, ''), options && `one of: ${options.join(', ')}`]
    .filter(Boolean)
    .join('; ');
  return { name, question: `What is the ${name.replaceAll('_', ' ')}?${hint && ` (${hint})`}` };
}
