import { HermesError, messageOf } from '@hermes/errors';
import { JsonError, parseJson, readTextFile, splitJson } from '@hermes/skill-format';
import type { z } from 'zod';

const PROBLEMS_SHOWN = 10;

/** Reads JSON Lines or a JSON array, from standard input for "-". Throws one error that names the bad lines. */
export function readJsonLines<Line extends object>(
  file: string,
  schema: z.ZodType<Line>,
): (Line & { line: number })[] {
  const problems: string[] = [];
  const values = entriesOf(file).flatMap(({ json, line }) => {
    try {
      const { data, error } = schema.safeParse(parseJson(json));
      if (!error) return [{ ...data, line }];
      const causes = error.issues.map(({ path, message }) => `${path.join('.') || 'the line'}: ${message}`);
      problems.push(`${file}:${line}: ${causes.join('; ')}`);
    } catch (error) {
      const cause = messageOf(error).replace(/.*end of input.*/, 'not one JSON object on one line');
      problems.push(`${file}:${line}: ${cause}`);
    }
    return [];
  });
  if (problems.length > 0)
    throw new HermesError('invalid_request', problems.slice(0, PROBLEMS_SHOWN).join('\n'));
  return values;
}

function entriesOf(file: string): { json: string; line: number }[] {
  try {
    return splitJson(readTextFile(file));
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw new HermesError('invalid_request', `${file}:${error.line}: ${error.message}`);
  }
}
