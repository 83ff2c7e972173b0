import { HermesError, messageOf } from '@hermes/errors';
import * as z from 'zod';
import { chatBody, turnRequestOf } from '../chat/messages.js';
import { checked } from '../http/request.js';
import { badLine, MAX_LINE_CHARS, TOO_LONG, UNREADABLE, type Item } from './item.js';

const id = z.union([z.string(), z.int()], 'expected text or a whole number').nullish();
const ids = { custom_id: id, id };
const args = z.record(z.string(), z.unknown(), 'expected an object');

const promptLine = z.object({
  ...ids,
  prompt: z.string().regex(/\S/, 'is empty'),
  system: z.string().nullish(),
});
/** Strict, as a misspelt `arguments` would run the skill with none. */
const skillLine = z.strictObject({ ...ids, skill: z.string().min(1), arguments: args.nullish() });
const openAiLine = z.object({
  ...ids,
  method: z.literal('POST').optional(),
  url: z.literal('/v1/chat/completions').optional(),
  body: chatBody,
});

/** With `skillId`, each line is the arguments of a call to it. */
export async function* readJsonLines(text: AsyncIterable<string>, skillId?: string): AsyncGenerator<Item> {
  let line = 0;
  for await (const json of linesOf(text)) {
    line++;
    if (json.length > MAX_LINE_CHARS) yield badLine(line, `it ${TOO_LONG}`);
    else if (json.includes('\ufffd')) yield badLine(line, UNREADABLE);
    else if (json.trim() !== '') yield itemOf(line, json, skillId);
  }
}

/** A line past the limit is cut just past it. */
async function* linesOf(text: AsyncIterable<string>): AsyncGenerator<string> {
  let begun = '';
  for await (const piece of text) {
    for (const [i, part] of piece.split('\n').entries()) {
      if (i > 0) yield begun;
      if (i > 0) begun = part;
      else if (begun.length <= MAX_LINE_CHARS) begun += part;
    }
  }
  yield begun;
}

function itemOf(line: number, json: string, skillId: string | undefined): Item {
  let value: unknown;
  try {
    // Files that were joined keep their byte order marks, which `trim` takes off.
    value = JSON.parse(json.trim());
  } catch (error) {
    return badLine(line, `not one JSON value on one line: ${messageOf(error)}`);
  }
  const given = z.object(ids).safeParse(value).data;
  const customId = String(given?.custom_id ?? (skillId ? '' : (given?.id ?? '')));
  try {
    return { line, customId, ...workOf(value, skillId) };
  } catch (error) {
    return badLine(line, messageOf(error), customId);
  }
}

function workOf(value: unknown, skillId: string | undefined): Partial<Item> {
  const fields = args.safeParse(typeof value === 'string' && !skillId ? { prompt: value } : value).data;
  const call = (skillId: string, given: object): Partial<Item> => ({
    work: { case: 'call', value: { skillId, argumentsJson: JSON.stringify(given) } },
  });
  if (fields && skillId) return call(skillId, { ...fields, custom_id: undefined });
  if (fields && 'skill' in fields) {
    const line = checked(skillLine, fields);
    return call(line.skill, line.arguments ?? {});
  }
  if (fields && 'prompt' in fields) {
    const { prompt, system } = checked(promptLine, fields);
    return { work: { case: 'prompt', value: { text: prompt, instructions: system ?? '' } } };
  }
  if (fields && 'body' in fields) {
    const { body } = checked(openAiLine, fields);
    if (body.tools?.length)
      throw new HermesError('invalid_request', "body.tools: a batch takes no client's tools");
    return {
      openaiModel: body.model ?? '',
      work: { case: 'prompt', value: turnRequestOf(body.messages, '') },
    };
  }
  throw new HermesError(
    'invalid_request',
    skillId ? 'expected an object of arguments' : 'expected an object with "prompt", "skill" or "body"',
  );
}
