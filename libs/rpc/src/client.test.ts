import { once } from 'node:events';
import { create } from '@bufbuild/protobuf';
import { CallerSchema, PlannerService } from '@hermes/proto';
import { expect, test } from 'vitest';
import { createClient, served, MAX_MESSAGE_BYTES } from './index.js';

const caller = create(CallerSchema, { team: 't', user: 'u' });
const clientOf = (handlers) => createClient(PlannerService, served(PlannerService, handlers).transport);

test('a call in one process carries its caller, and shares no object', async () => {
  const file = { path: 'a' };
  const response = await clientOf({
    putFile: async (_request, call) => ({ file: Object.assign(file, { hash: call.caller.user }) }),
  }).putFile({}, { caller });
  file.path = 'changed';
  expect(response.file).toMatchObject({ path: 'a', hash: 'u' });
});

test('a deadline fails the call and aborts its handler', async () => {
  let aborted;
  const client = clientOf({
    getFile: (_request, { signal }) => ((aborted = once(signal, 'abort')), new Promise(() => {})),
  });
  await expect(client.getFile({}, { caller, timeoutMs: 10 })).rejects.toMatchObject({ code: 'timeout' });
  await aborted;
});

test('a message too large for a network is refused in one process too', async () => {
  const sending = clientOf({ putFile: async () => ({}) }).putFile(
    { content: new Uint8Array(MAX_MESSAGE_BYTES) },
    { caller },
  );
  await expect(sending).rejects.toMatchObject({ code: 'too_large' });
});
