import { messageOf } from '@hermes/errors';
import { normalKey, type Fields } from './fields.js';
import { isRecord, parseJson } from './json.js';
import { SkillError } from './warning.js';

/** Reads one catalog entry: our manifest as JSON, or an OpenAI, Anthropic or MCP tool definition. */
export function readToolDefinition(json: string, file: string): Fields {
  let entry: unknown;
  try {
    entry = parseJson(json);
  } catch (error) {
    throw new SkillError(file, 1, messageOf(error));
  }
  if (!isRecord(entry)) throw new SkillError(file, 1, 'a catalog entry must be a JSON object');

  const fields: Fields = new Map();
  for (const [key, value] of Object.entries({
    ...entry,
    ...[entry.function, entry.Function].find(isRecord),
  })) {
    const name = normalKey(key);
    fields.set(name === 'input_schema' ? 'parameters' : name, { value, file, line: 1 });
  }
  const id = fields.get('id');
  if (id && !fields.has('name')) fields.set('name', id);
  return fields;
}
