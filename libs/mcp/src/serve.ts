import type { IncomingMessage, ServerResponse } from 'node:http';
import { MAX_MESSAGE_BYTES } from '@hermes/rpc';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { SkillsExtension } from '@modelcontextprotocol/server/ext/skills';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Access } from './access.js';
import { IMPLEMENTATION } from './implementation.js';
import { skillSource } from './skill-source.js';
import { PatientStdioTransport } from './stdio-transport.js';
import { addTools } from './tools.js';

const INSTRUCTIONS =
  'This server holds many skills. Before you say that you cannot do something, search them with find_skills.';

function createServer(access: Access): McpServer {
  const server = new McpServer(IMPLEMENTATION, {
    instructions: INSTRUCTIONS,
    // The tools never change, and to announce a change of resources would tie a client to one replica.
    capabilities: { tools: { listChanged: false }, resources: { listChanged: false } },
    extensions: [new SkillsExtension({ source: skillSource(access) })],
  });
  addTools(server, access);
  return server;
}

/** Answers one HTTP request of either era, with a server made for it alone. */
export async function answerHttp(
  access: Access,
  { request, response, body }: { request: IncomingMessage; response: ServerResponse; body: unknown },
): Promise<void> {
  const limits = { maxRequestBodySize: MAX_MESSAGE_BYTES };
  const handler = createMcpHandler(() => createServer(access), limits);
  try {
    await toNodeHandler(handler, limits)(request, response, body);
  } finally {
    await handler.close();
  }
}

/** Serves standard input and output until the client closes them. What it has asked by then gets `patienceMs` more. */
export function answerStdio(access: Access, patienceMs: number): Promise<void> {
  return new Promise((resolve) => {
    const transport = new PatientStdioTransport({ patienceMs, onClosed: resolve });
    serveStdio(() => createServer(access), { transport });
  });
}
