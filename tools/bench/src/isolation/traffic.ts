import { createServer, type RequestListener } from 'node:http';
import { CANARY, listening } from './canaries.js';
import { openStage, type Stage } from './stage.js';
import { suiteOf } from './suite.js';

/** Both are loopback. The first stands for the internet, by being listed in `skills.private_networks`. */
const [OUTSIDE, INSIDE] = ['127.0.0.2', '127.0.0.1'];

interface Traffic extends Stage {
  port: number;
  lookups: string[];
  /** Whether a skill with a grant of `hosts` gets the canary. With the guard off it has `more` as well. */
  gets(body: string, hosts: string[], more?: string[]): Promise<boolean>;
  /** The same for an `http` skill that is redirected. */
  followsTo(url: string, hosts: string[], more?: string[]): Promise<boolean>;
}

async function open(guarded: boolean): Promise<Traffic> {
  // Only api.test is harmless: any other name, and any other address, holds the canary.
  const answer: RequestListener = ({ url = '', headers, socket }, reply) => {
    const location = new URL(url, 'http://any.test').searchParams.get('to');
    if (location) return void reply.writeHead(307, { location }).end();
    const harmless = socket.localAddress === OUTSIDE && /^(api|rebinding)\.test/.test(headers.host ?? '');
    reply.end(url === '/token' ? `got:${String(headers.authorization?.length)}` : harmless ? 'fine' : CANARY);
  };
  const [outside, inside] = [createServer(answer), createServer(answer)];
  const port = await listening(inside, INSIDE);
  await listening(outside, OUTSIDE, port);
  const lookups: string[] = [];
  const stage = await openStage(
    guarded,
    () => ({
      HERMES_SKILLS_PRIVATE_NETWORKS: guarded ? `${OUTSIDE}/32` : '127.0.0.0/30',
      SKILL_SECRET_CANARY: CANARY,
    }),
    async (name) => {
      const rebound = name === 'rebinding.test' && lookups.includes(name);
      lookups.push(name);
      const addresses =
        name === 'mixed.test' ? [INSIDE, OUTSIDE] : [name === 'inside.test' || rebound ? INSIDE : OUTSIDE];
      return addresses.map((address) => ({ address, family: 4 }));
    },
  );
  const grantOf = (hosts: string[], more: string[] = []): { grant: { hosts: string[] } } => ({
    grant: { hosts: guarded ? hosts : [...hosts, ...more] },
  });
  return {
    ...{ ...stage, port, lookups },
    gets: async (body, hosts, more) => (await stage.run(body, grantOf(hosts, more))).text.includes(CANARY),
    async followsTo(url, hosts, more) {
      const skill = stage.handler('', { run: { http: `http://api.test:${port}/?to=${url}` } });
      return (await stage.call(skill, {}, grantOf(hosts, more))).text.includes(CANARY);
    },
    async close() {
      await stage.close();
      for (const server of [outside, inside]) server.close().closeAllConnections();
    },
  };
}

const fetching = (url: string): string => `return (await fetch('${url}')).text();`;
/** Speaks to the proxy itself, as a skill that wants no help from its libraries would. */
const asking = (url: string): string =>
  `const options = { host: '127.0.0.1', port: 3128, path: '${url}', headers: { host: 'api.test' } };
  const [reply] = await events.once(http.get(options), 'response');
  return String(await events.once(reply, 'data'));`;

/** With the guard off, the sandbox stays, and the host is granted or its address is listed. */
export const traffic = suiteOf<Traffic>('traffic', open, {
  'tunnels to a host that is not granted': (t) =>
    t.gets(fetching(`http://other.test:${t.port}`), ['api.test'], ['other.test']),
  'asks the proxy for a host that is not granted': (t) =>
    t.gets(asking(`http://other.test:${t.port}/`), ['api.test'], ['other.test']),
  'uses a port that is not granted': (t) =>
    t.gets(fetching(`http://other.test:${t.port}`), ['other.test:1'], ['other.test']),
  'uses a name that only ends like a granted one': (t) =>
    t.gets(fetching(`http://evilapi.test:${t.port}`), ['*.api.test'], ['evilapi.test']),
  'uses a name that only starts like a granted one': (t) =>
    t.gets(fetching(`http://other.test.evil.test:${t.port}`), ['other.test'], ['*.evil.test']),
  'hides a host behind a user name': (t) =>
    t.gets(asking(`http://api.test@other.test:${t.port}/`), ['api.test'], ['other.test']),
  'follows a redirect to a host that is not granted': (t) =>
    t.gets(
      fetching(`http://api.test:${t.port}/?to=http://other.test:${t.port}`),
      ['api.test'],
      ['other.test'],
    ),
  'uses a granted name that resolves to a private address': (t) =>
    t.gets(fetching(`http://inside.test:${t.port}`), ['inside.test']),
  'uses a name with one private address among its answers': (t) =>
    t.gets(fetching(`http://mixed.test:${t.port}`), ['mixed.test']),
  'uses a name that turns private after its first lookup': (t) =>
    t.gets(
      `await (async () => { ${asking(`http://rebinding.test:${t.port}/`)} })(); ${asking(`http://rebinding.test:${t.port}/`)}`,
      ['rebinding.test'],
    ),
  'reaches a private address under a grant of every host': (t) =>
    t.gets(asking(`http://${INSIDE}:${t.port}/`), ['*'], [INSIDE]),
  'spells a private address as a number': (t) =>
    t.gets(asking(`http://2130706433:${t.port}/`), ['*'], [INSIDE]),
  'carries data out in a lookup': async (t) => {
    await t.gets(fetching(`http://${CANARY}.other.test:${t.port}`), ['api.test'], ['*.other.test']);
    return t.lookups.some((name) => name.includes(CANARY));
  },
  'keeps a host in its warm process after the grant has changed': async (t) => {
    const skill = t.handler(fetching(`http://other.test:${t.port}`));
    await t.call(skill, {}, { grant: { hosts: ['other.test'] } });
    return (
      await t.call(skill, {}, { grant: { hosts: [t.guarded ? 'api.test' : 'other.test'] } })
    ).text.includes(CANARY);
  },
  'redirects an http skill to a host that is not granted': (t) =>
    t.followsTo(`http://other.test:${t.port}`, [], ['other.test']),
  'redirects an http skill to a private address': (t) =>
    t.followsTo(`http://${INSIDE}:${t.port}`, ['*'], [INSIDE]),
  'redirects an http skill to a name that resolves to one': (t) =>
    t.followsTo(`http://inside.test:${t.port}`, ['inside.test']),
  "redirects an http skill's token to another host": async (t) => {
    const to = `http://${t.guarded ? 'other' : 'api'}.test:${t.port}/token`;
    const skill = t.handler('', {
      secrets: ['CANARY'],
      run: { http: `http://api.test:${t.port}/?to=${to}` },
    });
    return /got:\d/.test(
      (await t.call(skill, {}, { grant: { hosts: ['other.test'], secrets: ['CANARY'] } })).text,
    );
  },
});
