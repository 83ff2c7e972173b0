import { wordsOf, type RoutableSkill } from '@hermes/router';
import { draw, readSet, sha256, type Example } from '../routing/sets.js';

/** Those that the default model can read. */
const SETS = ['seal-tools', 'bfcl-live', 'metatool', 'skill-md'];
const PRODUCTS = 4000;
const SYLLABLES = 'ka lo mi ven tra zu bel nor qui sa dex fy ro pla ion gri mo tek va lum'.split(' ');
const WORD = /[A-Z]?[a-z]{3,}/g;

export interface GrownCatalog {
  /** The real skills, which come first. */
  real: number;
  /** Labelled requests for real skills, by set. */
  examples: Example[][];
  skillAt(place: number): RoutableSkill;
}

/**
 * The public sets' skills, followed by any number of made-up ones. Each of those is a real skill in which the two
 * rarest words of the name are replaced throughout. One in four takes both from one other skill, and so is that
 * skill's close rival; the rest take them from two. Half belong to one of some thousands of invented products.
 */
export function grownCatalog(data: string): GrownCatalog {
  const sets = SETS.map((name) => readSet(data, `routing/${name}`));
  const real = [...new Map(sets.flatMap(({ skills }) => skills).map((skill) => [skill.id, skill])).values()];
  const uses = new Map<string, number>();
  for (const { name, description } of real)
    for (const word of new Set(plainWords(`${name} ${description}`)))
      uses.set(word, (uses.get(word) ?? 0) + 1);
  const frames = real
    .map((skill) => {
      const words = [...new Set(plainWords(skill.name))];
      const rarest = words.toSorted((a, b) => uses.get(a)! - uses.get(b)!).slice(0, 2);
      return { skill, subject: words.filter((word) => rarest.includes(word)) };
    })
    .filter(({ subject }) => subject.length === 2);

  function madeUp(place: number): RoutableSkill {
    const chance = (what: string): number => draw(`${what} ${place}`);
    const pick = (what: string): (typeof frames)[number] => frames[Math.floor(chance(what) * frames.length)]!;
    const { skill, subject } = pick('frame');
    const lenders = [pick('first'), pick(chance('rival') < 0.25 ? 'first' : 'second')];
    const swaps = new Map(subject.map((word, at) => [word, lenders[at]!.subject[at]!]));
    const reworded = (text: string): string =>
      text.replace(WORD, (word) => {
        const other = swaps.get(word.toLowerCase());
        return other === undefined ? word : word < 'a' ? capitalised(other) : other;
      });
    const product = chance('owned') < 0.5 ? productName(Math.floor(chance('product') * PRODUCTS)) : '';
    const name = (product && `${product}_`) + reworded(skill.name);
    const texts = {
      description: (product && `${capitalised(product)}: `) + reworded(skill.description),
      // JSON Schema's own words stay.
      parametersJson: skill.parametersJson.replace(
        /"(?:type|properties|description|required|enum|items|default|object|string|number|array)"|[A-Z]?[a-z]{3,}/g,
        (word) => (word.startsWith('"') ? word : reworded(word)),
      ),
      body: reworded(skill.body),
    };
    const id = `${name}-${place}`;
    return { ...skill, ...texts, id, name, hash: sha256(`${id} ${texts.description}`) };
  }

  return {
    real: real.length,
    examples: sets.map(({ examples }) => examples),
    skillAt: (place) => real[place] ?? madeUp(place),
  };
}

function plainWords(text: string): string[] {
  return (text.match(WORD) ?? [])
    .map((word) => word.toLowerCase())
    .filter((word) => wordsOf(word).length > 0);
}

function productName(number: number): string {
  return [1, 20, 400].map((unit) => SYLLABLES[Math.floor(number / unit) % SYLLABLES.length]).join('');
}

function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
