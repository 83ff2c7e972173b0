import type { Skill } from '@hermes/proto';
import type { Field } from './fields.js';
import { readNumber } from './spellings.js';
import { warning } from './warning.js';

export function warn(skill: Skill, { file, line }: Field, message: string): void {
  skill.warnings.push(warning(file, line, message));
}

export function whole(value: unknown, min: number, max: number): number | undefined {
  const number = readNumber(asText(value), { whole: true });
  return typeof number === 'number' && Number.isInteger(number) && number >= min && number <= max
    ? number
    : undefined;
}

/** `String` throws on a mapping that has a key named toString. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
