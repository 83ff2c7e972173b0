import { HermesError } from '@hermes/errors';
import type { BatchItem, Skill } from '@hermes/proto';
import type { JsonSchema } from '@hermes/skill-format';
import { slotValue } from '../catalog/rules.js';

const keyOf = (name: string): string => name.toLowerCase().replace(/[\s_-]+/g, '');

/** Adds a CSV row's cells to the arguments, under the names and as the types that the skill's schema gives. */
export function withCells(skill: Skill, argumentsJson: string, { cells, semicolons }: BatchItem): string {
  if (Object.keys(cells).length === 0) return argumentsJson;
  const { properties = {} } = JSON.parse(skill.parametersJson || '{}') as JsonSchema;
  const names = Object.keys(properties);
  const twoWays = semicolons ? /^[+-]?[1-9]\d{0,2}[,.]\d{3}$/ : /^[+-]?[1-9]\d{0,2},\d{3}$/;

  function valueOf(name: string, cell: string): unknown {
    const [text, types] = [cell.trim(), [properties[name]?.type].flat()];
    if (types.includes('string')) return cell;
    if ((types.includes('object') || types.includes('array')) && /^[[{]/.test(text))
      return parsed(name, text);
    if (!types.includes('number') && !types.includes('integer')) return slotValue(skill, name, text);
    if (twoWays.test(text)) {
      const ways = `${text.replace(/[,.]/, '')} or ${text}0`;
      throw new HermesError(
        'invalid_arguments',
        `"${name}" is ${text}, which can be read two ways. Write ${ways}.`,
      );
    }
    return slotValue(skill, name, text.replace(/^([+-]?\d+),(\d+)$/, '$1.$2'));
  }

  const added = Object.entries(cells).map(([column, cell]) => {
    const name = names.includes(column)
      ? column
      : (names.find((each) => keyOf(each) === keyOf(column)) ?? column);
    return [name, valueOf(name, cell)];
  });
  return JSON.stringify({ ...(JSON.parse(argumentsJson) as object), ...Object.fromEntries(added) });
}

function parsed(name: string, json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw new HermesError('invalid_arguments', `"${name}" is not valid JSON.`);
  }
}
