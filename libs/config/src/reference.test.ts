// Writes docs/configuration-keys.md from the schema: `npm test -- libs/config --update`.
import { expect, test } from 'vitest';
import * as z from 'zod';
import { configSchema } from './index.js';

function keysUnder(node, path) {
  const own = path.length > 0 && !node.properties ? [{ ...node, name: path.join('.') }] : [];
  const each = node.additionalProperties?.properties
    ? keysUnder(node.additionalProperties, [...path, 'NAME'])
    : [];
  const inner = Object.entries(node.properties ?? {}).flatMap(([name, child]) =>
    keysUnder(child, [...path, name]),
  );
  return [...own, ...each.filter(({ description }) => description), ...inner];
}
const keys = keysUnder(z.toJSONSchema(configSchema, { io: 'input' }), []);

function rowOf({ name, default: value, description, enum: choices }) {
  const shown = value === undefined || ['[]', '{}'].includes(JSON.stringify(value)) ? '' : `\`${value}\``;
  const text =
    description +
    (choices?.length > 1 ? ` One of ${choices.map((choice) => `\`${choice}\``).join(', ')}.` : '');
  return `| \`${name}\` | ${shown} | ${text.replaceAll('|', '\\|').replaceAll('<', '&lt;').replaceAll('*', '\\*')} |`;
}

test('every key says what it does', () => {
  expect(keys.filter(({ description }) => !description).map(({ name }) => name)).toEqual([]);
});

test('the reference lists the keys as they are', async () => {
  const tables = Object.keys(configSchema.shape).map((section) => {
    const rows = keys.filter(({ name }) => name.split('.')[0] === section).map(rowOf);
    return [`## ${section}`, '', '| Key | Default | |', '|---|---|---|', ...rows].join('\n');
  });
  const head =
    '# Configuration keys\n\nGenerated from the schema in `libs/config`. [Configuration](configuration.md) says how to set them.';
  await expect(`${[head, ...tables].join('\n\n')}\n`).toMatchFileSnapshot(
    '../../../docs/configuration-keys.md',
  );
});
