import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { expect, onTestFinished, test } from 'vitest';
import { openDoor } from './door.js';
import { scripted } from './harness.js';

const ANN = { team: 'a', user: 'ann' };
const chat = (content: string, stream = false) => ({
  model: 'hermes',
  stream,
  messages: [{ role: 'user', content }],
});

/** Who the gateway takes the sender for, as the record of a refused call tells it. */
async function whoIs(send: ReturnType<Awaited<ReturnType<typeof openDoor>>['as']>, headers = {}) {
  await send('/v1/skills/run', { skill: 'none' }, headers);
  const { team, user } = (await send('/v1/audit?limit=1', undefined, headers)).body.data[0];
  return `${team}/${user}`;
}

test('a token is accepted only if the issuer signed it, for us, and it has not expired', async () => {
  const [own, other] = await Promise.all([generateKeyPair('ES256'), generateKeyPair('ES256')]);
  const keys = [await exportJWK(own.publicKey)];
  let up = false;
  const server = createServer(({ url }, response) =>
    response
      .writeHead(up ? 200 : 500)
      .end(JSON.stringify(url === '/keys' ? { keys } : { issuer, jwks_uri: `${issuer}/keys` })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const issuer: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const door = await openDoor({
    env: {
      HERMES_SECURITY_OIDC_ISSUER: issuer,
      HERMES_SECURITY_OIDC_AUDIENCE: 'hsr',
      HERMES_SECURITY_OIDC_ROLES_CLAIM: 'realm.roles',
    },
  });
  const claims = { iss: issuer, aud: 'hsr', sub: 'ann', team: 'a', exp: Date.now() / 1000 + 600 };
  const sign = (more = {}, key: typeof own.privateKey | Uint8Array = own.privateKey, alg = 'ES256') =>
    new SignJWT({ ...claims, ...more }).setProtectedHeader({ alg }).sign(key);
  const status = async (token?: string | Promise<string>) =>
    (await door.as(await token)('/v1/audit?team=b')).status;

  expect(await status(sign())).toBe(503);
  up = true;
  expect(await whoIs(door.as(await sign()))).toBe('a/ann');
  expect(await status(sign({ realm: { roles: ['admin'] } }))).toBe(200);
  for (const token of [sign({ roles: ['admin'] }), sign({ team: undefined }), sign({ team: ['a', 'b'] })])
    expect(await status(token)).toBe(403);
  const refused = [
    ...[{ aud: 'another' }, { iss: 'https://issuer.test' }, { exp: 1 }, { exp: undefined }].map((more) =>
      sign(more),
    ),
    sign({}, other.privateKey),
    sign({}, Buffer.from(JSON.stringify(keys[0])), 'HS256'),
    new UnsecuredJWT(claims).encode(),
    'a.b.c',
    undefined,
  ];
  for (const token of refused) expect(await status(token)).toBe(401);
  expect(await whoIs(await door.withKey({ team: 'b', user: 'bob' }))).toBe('b/bob');
});

test('an issuer without an audience is refused at start', async () => {
  const env = { HERMES_SECURITY_OIDC_ISSUER: 'http://127.0.0.1:1' };
  await expect(openDoor({ env })).rejects.toThrow('audience must be set');
});

test('only a shared key may name its user, who gains nothing by the name', async () => {
  const env = { HERMES_SECURITY_USER_HEADER: 'X-User', HERMES_SECURITY_ADMIN_USERS: 'root' };
  const door = await openDoor({ env });
  const [front, ann] = [
    await door.withKey({ team: 'a', user: 'web', shared: true }),
    await door.withKey(ANN),
  ];
  const root = { 'x-user': 'root' };
  expect([await whoIs(front, root), await whoIs(ann, root)]).toEqual(['a/web:root', 'a/ann']);
  for (const list of ['/v1/audit', '/v1/approvals'])
    expect([(await front(list)).status, (await front(list, undefined, root)).status]).toEqual([403, 200]);
  expect((await front('/v1/audit?user=ann', undefined, root)).status).toBe(403);
  await expect(door.withKey({ ...ANN, shared: true, roles: ['admin'] })).rejects.toThrow('no role');
});

test('past its rate or its tokens a key gets 429 with Retry-After, and others go on', async () => {
  const model = await scripted(() => 'Hello.');
  const door = await openDoor({ env: model.env });
  const hasty = await door.withKey({ ...ANN, requestsPerMinute: 1 });
  const wordy = await door.withKey({ ...ANN, tokensPerDay: 10 });
  expect((await hasty('/v1/skills')).status).toBe(200);
  expect((await wordy('/v1/chat/completions', chat('Tell me a story'))).status).toBe(200);
  for (const { status, headers, body } of [
    await hasty('/v1/skills'),
    await wordy('/v1/chat/completions', chat('More', true)),
  ]) {
    expect([status, body.error.code]).toEqual([429, 'rate_limited']);
    expect(Number(headers.get('retry-after'))).toBeGreaterThan(0);
  }
  expect([(await wordy('/v1/skills')).status, model.requests.length]).toEqual([200, 1]);
});

test('without keys, a page of another origin is refused, and so is JSON nested too deeply', async () => {
  const send = (await openDoor()).as();
  const status = async (headers = {}) => (await send('/v1/skills', undefined, headers)).status;
  expect(await status({ origin: 'http://localhost:3000' })).toBe(403);
  expect(await status({ 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'image' })).toBe(403);
  expect(await status({ 'sec-fetch-site': 'same-origin' })).toBe(200);
  const deep = await send('/v1/skills/run', `{"skill":"calculator","arguments":{"a":${'['.repeat(1e6)}`);
  expect([deep.status, deep.body.error.message]).toEqual([413, expect.stringContaining('100 levels')]);
});
