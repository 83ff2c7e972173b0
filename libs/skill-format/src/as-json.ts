import { Effect, type ListedSkill } from '@hermes/proto';
import { formatWarning } from './warning.js';

/** A skill as `GET /v1/skills` and `hsr skills list --json` give it. These fields are a contract. */
export function skillAsJson({
  skill,
  unavailable,
}: Pick<ListedSkill, 'skill' | 'unavailable'>): Record<string, unknown> {
  if (!skill) return {};
  const unmet = unavailable ? [`${skill.source}:1: not offered, as ${unavailable}`] : [];
  return {
    id: skill.id,
    name: skill.name,
    description: skill.description,
    source: skill.source,
    warnings: [...skill.warnings.map(formatWarning), ...unmet],
    available: !unavailable,
    runnable: skill.run.case !== undefined,
    effect: Effect[skill.effect].toLowerCase(),
    keywords: skill.keywords,
    parameters: skill.parametersJson ? (JSON.parse(skill.parametersJson) as unknown) : null,
    hash: skill.hash,
  };
}
