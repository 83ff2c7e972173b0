import { join } from 'node:path';
import { scratchFolder, writeTree } from '@hermes/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { forgetProbe, recallProbe, rememberProbe } from './remembered-probe.js';

afterEach(() => void vi.useRealTimers().unstubAllEnvs());

describe.runIf(process.platform === 'linux')('a remembered probe', () => {
  test.each([
    ['a day has passed', () => vi.setSystemTime(Date.now() + 25 * 3600_000)],
    ['another Python is on the PATH', (folder) => writeTree(folder, { 'bin/python3': '' })],
    ['it is damaged', (folder) => writeTree(folder, { 'sandbox-probe.json': '{' })],
    ['it is forgotten', forgetProbe],
  ])('holds until %s', (_name, change) => {
    const folder = scratchFolder({ 'bin/bwrap': '' });
    vi.stubEnv('PATH', join(folder, 'bin'));
    rememberProbe(folder, { options: ['--size'] });
    expect(recallProbe(folder)).toEqual({ options: ['--size'] });
    change(folder);
    expect(recallProbe(folder)).toBeUndefined();
  });
});
