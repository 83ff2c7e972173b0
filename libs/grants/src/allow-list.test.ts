import { expect, test } from 'vitest';
import { admit, shellWord } from './index.js';

// Nothing here connects, or asks a real resolver.
const PUBLIC = '93.184.215.14';
const ask = (url, hosts, addresses = [PUBLIC], privateNetworks = []) => {
  const { hostname, port } = new URL(url);
  const resolve = async () => addresses.map((address) => ({ address, family: 4 }));
  return admit({ hostname, port: Number(port || 80) }, { hosts }, { privateNetworks, resolve });
};

test.each([
  ...[
    '127.0.0.1',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.1.1',
    '169.254.169.254',
    '100.100.100.200',
    '168.63.129.16',
  ],
  ...[
    '0.0.0.0',
    '224.0.0.1',
    '::1',
    '::',
    'fd00:ec2::254',
    'fe80::1',
    '::ffff:10.0.0.1',
    '64:ff9b::a00:1',
    '2002:a00:1::',
    '::a00:1',
  ],
])('a granted name may not resolve to %s, even beside a public address', async (address) => {
  await expect(ask('http://a.test', ['a.test'], [PUBLIC, address])).rejects.toThrow('private address');
});

test.each(['127.1', '2130706433', '0x7f000001', '[::ffff:127.0.0.1]', 'localhost.', '169.254.169.254'])(
  'a wildcard does not cover %s',
  async (host) => {
    await expect(ask(`http://${host}`, ['*'])).rejects.toThrow('not granted');
  },
);

test.each([
  ['http://a.test', 'a.test', true],
  ['http://A.test.:81', 'a.test', true],
  ['http://a.test:81', 'a.test:82', false],
  ['http://x.y.a.test', '*.a.test', true],
  ['http://a.test', '*.a.test', false],
  ['http://xa.test', '*.a.test', false],
  ['http://a.test.b.test', 'a.test', false],
  ['http://10.0.0.1', '10.0.0.1', true],
  ['http://[::1]:81', '[::1]:81', true],
])('%s under a grant of %s: %s', async (url, host, allowed) => {
  expect(
    await ask(url, [host]).then(
      () => true,
      () => false,
    ),
  ).toBe(allowed);
});

test('a name may resolve into a range that the operator lists', async () => {
  expect(await ask('http://a.test', ['a.test'], ['10.1.2.3'], ['fd00::/8', '10.1.0.0/16'])).toMatchObject([
    { address: '10.1.2.3' },
  ]);
  await expect(ask('http://a.test', ['a.test'], ['10.2.0.1'], ['10.1.0.0/16'])).rejects.toThrow(
    'private_networks',
  );
});

test("a skill's text stays one word in the command that a denial prints", () => {
  expect(shellWord("a'; $(b)")).toBe(`'a'\\''; $(b)'`);
});
