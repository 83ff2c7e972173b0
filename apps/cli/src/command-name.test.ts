import { expect, test } from 'vitest';
import { commandName } from './command-name.js';

test.each([
  ['ask what is chat', 'ask'],
  ['--data-dir ask --skills=x sessions list', 'sessions'],
  ['-h ask', undefined],
  ['--help ask', undefined],
  ['../ask', undefined],
  ['--config', undefined],
])('"hsr %s" names %s', (line, name) => expect(commandName(line.split(' '))).toBe(name));
