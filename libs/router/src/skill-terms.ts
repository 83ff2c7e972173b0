import type { Term } from './terms.js';
import type { RoutableSkill } from './types.js';
import { phrasesOf, readWords } from './words.js';

/**
 * BM25F (Robertson, Zaragoza and Taylor, 2004), with a fixed usual length for each field in place
 * of the catalog's mean. A skill's weights then depend on that skill alone, and never go stale.
 */
export const FIELDS = {
  name: { bit: 1, weight: 2, usualLength: 4, lengthEffect: 0.5, grams: true },
  description: { bit: 2, weight: 1, usualLength: 20, lengthEffect: 0.3, grams: true },
  keywords: { bit: 4, weight: 1.5, usualLength: 8, lengthEffect: 0.5, grams: true },
  examples: { bit: 8, weight: 0.8, usualLength: 25, lengthEffect: 0.5, grams: false },
  parameters: { bit: 16, weight: 0.6, usualLength: 40, lengthEffect: 0.6, grams: false },
  values: { bit: 32, weight: 0.6, usualLength: 15, lengthEffect: 0.3, grams: false },
  body: { bit: 64, weight: 0.3, usualLength: 600, lengthEffect: 0.75, grams: false },
};
export type Field = keyof typeof FIELDS;

const SATURATION = 2;
const MOST_TERMS = 1000;
const LONGEST_FIELD = 40_000;
const DEEPEST_SCHEMA = 8;

export interface SkillTerm {
  /** How much the term says about the skill, from 0 to 1. */
  weight: number;
  /** The bits of the fields that hold it. */
  fields: number;
}

export function termsOfSkill(skill: RoutableSkill): Map<Term, SkillTerm> {
  const terms = new Map<Term, SkillTerm>();
  function count(term: Term, weight: number, bit: number): void {
    const entry = terms.get(term);
    if (!entry) return void terms.set(term, { weight, fields: bit });
    entry.weight += weight;
    entry.fields |= bit;
  }

  for (const [field, text] of Object.entries(textsOf(skill))) {
    if (!text) continue;
    const { bit, weight, usualLength, lengthEffect, grams } = FIELDS[field as Field];
    const words = readWords(text.slice(0, LONGEST_FIELD));
    const each = weight / (1 - lengthEffect + (lengthEffect * words.length) / usualLength);
    for (const word of words) {
      count(word.term, each, bit);
      if (grams) for (const gram of word.grams) count(gram, each, bit);
    }
    if (grams || field === 'examples') for (const phrase of phrasesOf(words)) count(phrase, each, bit);
  }
  for (const entry of terms.values()) entry.weight /= entry.weight + SATURATION;
  return terms.size <= MOST_TERMS ? terms : withoutFaintBodyTerms(terms);
}

/** Bounds the memory that long instructions take. No other field loses a term. */
function withoutFaintBodyTerms(terms: Map<Term, SkillTerm>): Map<Term, SkillTerm> {
  const strongestFirst = [...terms].sort(([, a], [, b]) => b.weight - a.weight);
  return new Map(
    strongestFirst.filter(([, { fields }], at) => at < MOST_TERMS || fields !== FIELDS.body.bit),
  );
}

function textsOf(skill: RoutableSkill): Record<Field, string> {
  const { parameters, values } = schemaTexts(skill.parametersJson);
  return {
    name: skill.name,
    description: skill.description,
    keywords: skill.keywords.join('\n'),
    examples: skill.examples.join('\n'),
    parameters: parameters.join('\n'),
    values: values.join('\n'),
    body: skill.body,
  };
}

/** What a schema says in its author's words, without JSON Schema's own vocabulary. */
export function schemaTexts(json: string): { parameters: string[]; values: string[] } {
  const parameters: string[] = [];
  const values: string[] = [];
  function visit(node: unknown, depth: number): void {
    if (typeof node !== 'object' || node === null || depth > DEEPEST_SCHEMA) return;
    for (const [key, value] of Object.entries(node) as [string, unknown][]) {
      if (key === 'description' && typeof value === 'string') parameters.push(value);
      else if (key === 'enum' && Array.isArray(value)) {
        values.push(value.filter((choice) => typeof choice === 'string').join('\n'));
      } else if (key === 'properties' && typeof value === 'object' && value !== null) {
        for (const [name, schema] of Object.entries(value)) {
          parameters.push(name);
          visit(schema, depth + 1);
        }
      } else visit(value, depth + 1);
    }
  }
  try {
    if (json) visit(JSON.parse(json), 0);
  } catch {
    // The loader reports a broken schema; the skill's other fields still route.
  }
  return { parameters, values };
}
