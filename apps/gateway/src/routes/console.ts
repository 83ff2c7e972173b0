import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { HermesError } from '@hermes/errors';
import type { FastifyInstance, FastifyReply } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';

const TYPES = new Map([
  ['index.html', 'text/html; charset=utf-8'],
  ['main.js', 'text/javascript; charset=utf-8'],
  ['style.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
]);

const HEADERS = {
  // Nothing from another host, nothing inline, and no way for script to turn a string into HTML.
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
  vary: 'accept-encoding',
};

interface File {
  plain: Buffer;
  zipped: Buffer;
  etag: string;
}

/** The page's files. They hold no data, so they need no key: the page asks for one. */
export function addConsoleFiles(app: FastifyInstance): void {
  const files = new Map<string, File>();
  const send = async (name: string, reply: FastifyReply): Promise<FastifyReply> => {
    const type = TYPES.get(name);
    if (!type) throw new HermesError('not_found', `The console has no file "${name}".`);
    const file = files.get(name) ?? (await load(name));
    files.set(name, file);
    const { 'if-none-match': known, 'accept-encoding': accepted = '' } = reply.request.headers;
    reply.headers({ ...HEADERS, etag: file.etag }).type(type);
    if (known === file.etag) return reply.code(304).send();
    return accepted.includes('gzip')
      ? reply.header('content-encoding', 'gzip').send(file.zipped)
      : reply.send(file.plain);
  };

  // Redirects are relative, like the page's own addresses, so that a proxy may put it all under a path.
  app.get(
    '/',
    documented({ summary: 'Send a browser to the console', open: true, status: 302 }),
    (_request, reply) => reply.redirect('console'),
  );
  app.get(
    '/console',
    documented({ summary: 'Give the console', open: true, reply: 'text/html' }),
    (_request, reply) => send('index.html', reply),
  );
  app.get<{ Params: { file: string } }>(
    '/console/:file',
    documented({ summary: 'Give a file of the console', open: true, reply: '*/*' }),
    ({ params: { file } }, reply) =>
      file === '' || file === 'index.html' ? reply.redirect('../console') : send(file, reply),
  );
}

/** For the routes that have a caller. */
export function addConsoleCaller(app: FastifyInstance): void {
  const reply = z.object({ team: z.string(), user: z.string(), roles: z.array(z.string()) });
  app.get(
    '/console/caller',
    documented({ summary: 'Tell the console who is signed in', reply }),
    async ({ caller: { team, user, roles } }) => ({ team, user, roles }),
  );
}

async function load(name: string): Promise<File> {
  // Beside the bundle's own folder.
  const plain = await readFile(new URL(`../console/${name}`, import.meta.url)).catch((cause: unknown) => {
    throw new HermesError('not_found', 'This gateway was built without the console.', { cause });
  });
  const etag = `W/"${createHash('sha256').update(plain).digest('base64url')}"`;
  return { plain, zipped: await promisify(gzip)(plain), etag };
}
