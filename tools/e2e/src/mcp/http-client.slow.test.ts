import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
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
