import { readFileSync } from 'node:fs';
import { HermesError, messageOf } from '@hermes/errors';
import { decodeText } from '@hermes/skill-format';
import type { z } from 'zod';

/** Reads a JSON Lines file, or standard input for "-". Throws one error that names the bad lines. */
export function readJsonLines<Line extends object>(
  file: string,
  schema: z.ZodType<Line>,
): (Line & { line: number })[] {
  let text: string;
  try {
    ({ text } = decodeText(readFileSync(file === '-' ? 0 : file)));
  } catch (error) {
    throw new HermesError('not_found', `Cannot read ${file}: ${messageOf(error)}`);
  }
  const problems: string[] = [];
  const values = text.split('\n').flatMap((json, i) => {
    if (json.trim() === '') return [];
    try {
      const { data, error } = schema.safeParse(JSON.parse(json));
      if (!error) return [{ ...data, line: i + 1 }];
      problems.push(
        `${file}:${i + 1}: ${error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ')}`,
      );
    } catch (error) {
      problems.push(`${file}:${i + 1}: not one JSON object on one line: ${messageOf(error)}`);
    }
    return [];
  });
  if (problems.length > 0) throw new HermesError('invalid_request', problems.slice(0, 10).join('\n'));
  return values;
}
