import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { describe, expect, it, onTestFinished } from 'vitest';
import { agentWith, eventually, idsOf } from './servers.js';

const call = { caller: LOCAL_ADMIN };

async function listen(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}

function serverWith(tools: string[], onCall = (): void => {}): McpServer {
  const server = new McpServer({ name: 'test', version: '1' });
  for (const name of tools)
    server.registerTool(name, {}, () => (onCall(), { content: [{ type: 'text', text: name }] }));
  return server;
}

describe('an HTTP server', () => {
  it('that speaks only 2026-07-28 gets its headers, is heard when it changes, and is found again after an outage', async () => {
    const tools = ['first'];
    let up = true;
    const handler = createMcpHandler(() => serverWith(tools), { legacy: 'reject' });
    const url = await listen((request, response) => {
      if (!up || request.headers.authorization !== 'Bearer s3cret-token')
        response.writeHead(up ? 401 : 503).end();
      else void toNodeHandler(handler)(request, response);
    });
    const entry = { url, headers: { Authorization: 'Bearer ${TOKEN}' }, poll_seconds: 3600 };
    const agent = await agentWith({ s: entry }, ['s.first'], { env: { TOKEN: 's3cret-token' } });
    expect(await agent.run('s.first')).toEqual({ content: [{ type: 'text', text: 'first' }] });
    expect((await agent.catalog.listMcpServers({}, call)).servers).toMatchObject([
      { protocol: '2026-07-28' },
    ]);

    tools.push('second');
    handler.notify.toolsChanged();
    await eventually(async () => expect(await idsOf(agent)).toContain('s.second'));

    up = false;
    await expect(agent.run('s.first')).rejects.toThrow('The MCP server "s"');
    expect((await agent.catalog.listMcpServers({}, call)).servers[0]?.error).not.toBe('');
    tools.push('third');
    up = true;
    await eventually(async () => expect(await idsOf(agent)).toContain('s.third'));
  });

  it('of an earlier revision that has forgotten our session runs a write once, in a new session', async () => {
    const sessions = new Map<unknown, NodeStreamableHTTPServerTransport>();
    let calls = 0;
    const url = await listen((request, response) => {
      const id = request.headers['mcp-session-id'];
      if (id)
        return void (sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end());
      const transport: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => void sessions.set(made, transport),
      });
      void serverWith(['write'], () => calls++)
        .connect(transport)
        .then(() => transport.handleRequest(request, response));
    });
    const agent = await agentWith({ s: { url } }, ['s.write']);
    sessions.clear();
    await agent.run('s.write');
    expect([calls, sessions.size]).toEqual([1, 1]);
  });
});

const MIB = 2 ** 20;

/** A server written by hand, on either HTTP transport. Its tool `drop` cuts the stream that its reply is due on. */
async function plainServer(type: 'sse' | 'http'): Promise<{ type: string; url: string }> {
  let session: ServerResponse | undefined;
  const asStream = (response: ServerResponse): ServerResponse =>
    response.writeHead(200, { 'content-type': 'text/event-stream' });
  const url = await listen((request, response) => {
    if (request.method !== 'POST') {
      if (type === 'sse') (session = asStream(response)).write('event: endpoint\ndata: /messages\n\n');
      else response.writeHead(405).end();
      return;
    }
    void json(request).then((body) => {
      const { id, method, params } = body as {
        id?: number;
        method: string;
        params?: { name?: string; arguments?: { bytes?: number } };
      };
      if (method === 'server/discover') return response.writeHead(400).end();
      if (id === undefined || session) response.writeHead(202).end();
      if (id === undefined) return;
      const stream = session ?? asStream(response);
      if (params?.name === 'drop') return stream.write(': working\n\n', () => stream.destroy());
      const result = {
        initialize: {
          protocolVersion: '2025-03-26',
          capabilities: { tools: {} },
          serverInfo: { name: 'plain', version: '1' },
        },
        'tools/list': { tools: ['fill', 'drop'].map((name) => ({ name, inputSchema: { type: 'object' } })) },
      }[method] ?? { content: [{ type: 'text', text: '.'.repeat(params?.arguments?.bytes ?? 1) }] };
      stream.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
      return session ?? stream.end();
    });
  });
  return { type, url };
}

describe.each(['sse', 'http'] as const)('a server of type %s', (type) => {
  it('that is cut off in a write leaves its outcome unknown, and serves the next call', async () => {
    const agent = await agentWith({ s: { ...(await plainServer(type)), timeout_ms: 15_000 } }, ['s.drop']);
    await expect(agent.run('s.drop')).rejects.toThrow(/failed during the call.*unknown/);
    expect(await agent.run('s.fill')).toEqual({ content: [{ type: 'text', text: '.' }] });
  });

  it('is held to a size for each reply, and not for all together', async () => {
    const agent = await agentWith({ s: { ...(await plainServer(type)), timeout_ms: 15_000 } }, ['s.fill']);
    for (let sent = 0; sent < 36; sent += 4) await agent.run('s.fill', { bytes: 4 * MIB });
    await expect(agent.run('s.fill', { bytes: 33 * MIB })).rejects.toThrow('failed during the call');
  });
});
