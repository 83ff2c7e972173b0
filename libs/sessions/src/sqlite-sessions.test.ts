import { create } from '@bufbuild/protobuf';
import { CallerSchema, PastTurnSchema } from '@hermes/proto';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openSqliteSessions } from './index.js';

const ada = create(CallerSchema, { team: 'maths', user: 'ada' });
const never = new AbortController().signal;
const turn = (request, usage) => create(PastTurnSchema, { request, usage, startedAt: 5 });

function open(folder = scratchFolder()) {
  const store = openSqliteSessions(folder);
  onTestFinished(() => store.close());
  return store;
}

test('turns that have left the context stay stored, and count toward usage', async () => {
  const store = open();
  const session = await store.open(ada, 's', never);
  session.state.firstTurnInContext = 1;
  await session.save([
    turn('one', { promptTokens: 100 }),
    turn('two', { promptTokens: 50, cachedTokens: 20 }),
  ]);
  expect((await session.history()).map(({ request }) => request)).toEqual(['two']);
  expect(await store.tokenUsage({ since: 0 })).toMatchObject([
    { user: 'ada', turns: 2, promptTokens: 150, cachedTokens: 20 },
  ]);
  expect(await store.tokenUsage({ since: 0, team: 'other' })).toEqual([]);
  await session.release();
});

test('waiting for a held session can be given up', async () => {
  const store = open();
  const held = await store.open(ada, 's', never);
  await expect(store.open(ada, 's', AbortSignal.timeout(20))).rejects.toThrow(/timeout/);
  await held.release();
});

test('a holder whose lease ran out cannot write', async () => {
  const folder = scratchFolder();
  const stalled = await open(folder).open(ada, 's', never);
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  onTestFinished(() => vi.restoreAllMocks());
  const next = await open(folder).open(ada, 's', never);
  await expect(stalled.save([turn('late')])).rejects.toMatchObject({ code: 'conflict' });
  await stalled.release();
  await next.save([turn('current')]);
  expect(await next.history()).toMatchObject([{ request: 'current' }]);
  await next.release();
});
