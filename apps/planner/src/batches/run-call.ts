import type { Claim, Settlement } from '@hermes/batches';
import { HermesError, toHermesError } from '@hermes/errors';
import type { RunSkillRequest, Skill } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import type { JsonSchema } from '@hermes/skill-format';
import { runSkill } from '../direct-run.js';
import { slotValue } from '../rules.js';
import { awaitingApproval } from './backoff.js';
import type { WriteGuard } from './write-guard.js';

export async function runCall(
  guard: WriteGuard,
  claim: Claim,
  request: RunSkillRequest,
  call: Call,
): Promise<Settlement> {
  const { parts } = guard;
  const { skill } = await parts.catalog.require(request.skillId, call.caller);
  const { cells, line } = claim.item;
  const argumentsJson = withCells(skill, request.argumentsJson, cells);
  try {
    const {
      resultJson = 'null',
      files,
      sessionId,
    } = await runSkill(parts, { ...request, argumentsJson }, call, `${line}`);
    guard.throwIfSpoiled();
    return {
      status: 'succeeded',
      output: { value: { case: 'resultJson', value: resultJson }, files, sessionId },
    };
  } catch (error) {
    const { code, details } = toHermesError(error);
    if (code === 'approval_required' && details?.approval_id)
      return awaitingApproval(claim, [details.approval_id]);
    throw error;
  }
}

const keyOf = (name: string): string => name.toLowerCase().replace(/[\s_-]+/g, '');

/** Adds a CSV row's cells to the arguments, under the names and as the types that the skill's schema gives. */
function withCells(skill: Skill, argumentsJson: string, cells: Record<string, string>): string {
  if (Object.keys(cells).length === 0) return argumentsJson;
  const { properties = {} } = JSON.parse(skill.parametersJson || '{}') as JsonSchema;
  const names = Object.keys(properties);
  const added = Object.entries(cells).map(([column, text]) => {
    const name = names.includes(column)
      ? column
      : (names.find((each) => keyOf(each) === keyOf(column)) ?? column);
    return [name, valueOf(skill, name, [properties[name]?.type].flat(), text)];
  });
  return JSON.stringify({ ...(JSON.parse(argumentsJson) as object), ...Object.fromEntries(added) });
}

function valueOf(skill: Skill, name: string, types: unknown[], cell: string): unknown {
  const text = cell.trim();
  if (types.includes('string')) return cell;
  if ((types.includes('object') || types.includes('array')) && /^[[{]/.test(text)) {
    try {
      return JSON.parse(text);
    } catch {
      throw new HermesError('invalid_arguments', `"${name}" is not valid JSON.`);
    }
  }
  if ((types.includes('number') || types.includes('integer')) && /^[+-]?\d+,\d+$/.test(text)) {
    if (!/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) return Number(text.replace(',', '.'));
    const ways = `${text.replace(',', '')} or ${text.replace(',', '.')}`;
    throw new HermesError(
      'invalid_arguments',
      `"${name}" is ${text}, which can be read two ways. Write ${ways}.`,
    );
  }
  return slotValue(skill, name, text);
}
