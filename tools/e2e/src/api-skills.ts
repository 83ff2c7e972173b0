import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A manifest's fields, and what its API answers. It is a `read` skill that echoes its arguments, unless they say otherwise. */
type Api = Record<string, unknown> & { answer?: (args: unknown) => unknown };

/** HTTP skills on a loopback server, for `scratchFolder`, and the calls that reach it. */
export async function apiSkills(
  apis: Record<string, Api>,
): Promise<{ files: Record<string, string>; sent: [string, unknown][] }> {
  const sent: [string, unknown][] = [];
  const server = createServer((request, response) => {
    const name = request.url?.slice(1) ?? '';
    json(request)
      .then(async (args) => {
        sent.push([name, args]);
        const result: unknown = await (apis[name]?.answer?.(args) ?? args);
        response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(result));
      })
      .catch((error: Error) => response.writeHead(422).end(error.stack));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const files = Object.entries(apis).map(([name, fields]): [string, string] => [
    `${name}/skill.yaml`,
    JSON.stringify({
      name,
      description: `The ${name} skill.`,
      effect: 'read',
      run: { http: `${url}/${name}` },
      ...fields,
    }),
  ]);
  return { files: Object.fromEntries(files), sent };
}
