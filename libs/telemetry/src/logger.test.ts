import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createLogger, inTrace, streamInTrace } from './index.js';

const linesIn = (folder) =>
  readdirSync(folder).flatMap((name) =>
    readFileSync(join(folder, name), 'utf8').split('\n').filter(Boolean).map(JSON.parse),
  );

test('a line has the id of its own trace, whoever reads the generator that wrote it', async () => {
  const folder = scratchFolder();
  const logger = await createLogger({ level: 'info', rotation: '1MB', path: join(folder, 'a.log') });
  async function* steps(name) {
    for (let i = 0; i < 2; i++) yield logger.child({ i }).info(await setImmediate(name));
  }
  const read = async (name) => {
    const stream = streamInTrace({ traceId: name }, steps(name));
    while (!(await stream.next()).done) logger.info('reader');
  };
  await inTrace({ traceId: 'reader' }, () => Promise.all(['a', 'b'].map(read)));
  logger.info('none');
  const lines = linesIn(folder);
  expect(lines).toHaveLength(9);
  expect(lines.map((line) => line.trace_id ?? 'none')).toEqual(lines.map(({ msg }) => msg));
});

test('a log file rotates at its size', async () => {
  const folder = scratchFolder();
  const logger = await createLogger({ level: 'info', rotation: '1KB', path: join(folder, 'a.log') });
  await expect
    .poll(() => (logger.info('x'.repeat(400)), readdirSync(folder).length), { timeout: 10_000 })
    .toBeGreaterThan(2);
});

test.each([
  ['info', ['hsr: Not saved: key [redacted]\n', 'hsr: Failed\n']],
  ['error', ['hsr: Failed\n']],
  ['silent', []],
])('at %s, a person sees only the messages that matter, with no secret', async (level, lines) => {
  const redact = (line) => line.replace('s3cret', '[redacted]');
  const logger = await createLogger({ level, rotation: '1MB', plain: true, redact });
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  logger.info('Started');
  logger.warn({ err: new Error('key s3cret') }, 'Not saved');
  logger.error('Failed');
  expect(write.mock.calls.flat()).toEqual(lines);
});
