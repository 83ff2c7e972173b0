import { devNull } from 'node:os';
import { loadConfig } from '@hermes/config';
import { openPlatform } from '@hermes/platform';
import { silentLogger as logger } from '@hermes/telemetry';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Deliveries, LEASE_MS } from './deliveries.js';
import { Inbox } from './inbox.js';

test('the thread of a task whose gateway died is told once, and that of a slow task is not', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const dataDir = scratchFolder();
  const config = loadConfig({ file: devNull, dataDir, env: {} });
  let endTurn = (): void => {};
  const turn = new Promise<void>((resolve) => (endTurn = resolve));
  const platform = openPlatform(
    { config, dataDir, env: {}, skills: [], stays: false, logger },
    async function* () {
      yield await turn.then(() => new Uint8Array());
    },
  );
  onTestFinished(() => platform.close());
  const answers: string[] = [];
  const channel = {
    ...{ name: 'mock', team: 'default', receive: () => ({}) },
    answer: async (thread: string, { text }: { text: string }) => void answers.push(`${thread}: ${text}`),
  };

  await new Deliveries(platform.databases, 'mock').claim('1', 'lost');
  const inboxes = [new Inbox(platform, channel), new Inbox(platform, channel)];
  await inboxes[0]?.take({ id: '2', thread: 'slow', user: 'u', request: { text: 'Hi' } });
  await vi.advanceTimersByTimeAsync(3 * LEASE_MS);
  endTurn();
  await vi.advanceTimersByTimeAsync(3 * LEASE_MS);
  for (const inbox of inboxes) await inbox.close();
  expect(answers).toEqual([expect.stringMatching(/^lost: .*Send your message again/), 'slow: ']);
});
