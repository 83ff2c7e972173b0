import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { onTestFinished } from 'vitest';

const WHEEL = 'shout-1.0-py3-none-any.whl';

/** A Python index that has `shout`, and an npm registry that has `whisper`, on loopback. */
export async function startPackageMirror(): Promise<{ env: Record<string, string>; downloads: string[] }> {
  const manifest = { name: 'whisper', version: '1.0.0', scripts: { install: 'exit 1' } };
  const folder = scratchFolder({
    'shout.py': 'def shout(text): return text.upper()',
    'shout-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: shout\nVersion: 1.0\n',
    'shout-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'shout-1.0.dist-info/RECORD': '',
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': 'module.exports = (text) => text.toLowerCase();',
  });
  execFileSync('python3', ['-m', 'zipfile', '-c', WHEEL, 'shout.py', 'shout-1.0.dist-info'], { cwd: folder });
  execFileSync('tar', ['-czf', 'whisper.tgz', 'package'], { cwd: folder });

  const downloads: string[] = [];
  const server = createServer(({ url = '', headers }, reply) => {
    const send = (type: string, body: string | Buffer): void =>
      void reply.writeHead(200, { 'content-type': type }).end(body);
    const versions = { '1.0.0': { ...manifest, dist: { tarball: `http://${headers.host}/whisper.tgz` } } };
    if (url === '/simple/shout/') return send('text/html', `<a href="/${WHEEL}">${WHEEL}</a>`);
    if (url === '/whisper')
      return send(
        'application/json',
        JSON.stringify({ name: 'whisper', versions, 'dist-tags': { latest: '1.0.0' } }),
      );
    if (![`/${WHEEL}`, '/whisper.tgz'].includes(url)) return void reply.writeHead(404).end();
    downloads.push(url);
    send('application/octet-stream', readFileSync(join(folder, url)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { env: { HERMES_SKILLS_MIRRORS_PIP: `${url}/simple`, HERMES_SKILLS_MIRRORS_NPM: url }, downloads };
}
