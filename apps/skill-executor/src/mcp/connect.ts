// The SDK is loaded with this file, so the others import it only when a server is first needed.
import { existsSync } from 'node:fs';
import { HermesError, messageOf } from '@hermes/errors';
import { IMPLEMENTATION } from '@hermes/mcp';
import { untilAborted } from '@hermes/rpc';
import {
  Client,
  ProtocolError,
  SdkHttpError,
  SseError,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { getDefaultEnvironment, StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ChildTransport } from './child-transport.js';
import { httpTransport } from './http-transport.js';
import { MAX_REPLY_BYTES, NESTED, type Settings } from './settings.js';
import { keepSoundTools } from './sound-tools.js';

export interface Connection {
  /** Of a stdio server. */
  pid: number | undefined;
  protocol: string;
  listTools(signal: AbortSignal): Promise<Tool[]>;
  /** Rejects with `skill_failed` if the server refuses, and with `conflict` if it has forgotten our session. */
  callTool(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
  close(): Promise<void>;
}

interface Listeners {
  onToolsChanged(this: void): void;
  onBrokenTool(this: void, tool: string): void;
  onStderr(this: void, text: string): void;
  onClose(this: void, connection: Connection): void;
}

const MAX_PAGES = 1000;
const GOODBYE_MS = 1000;
/** Our signals carry the deadlines. */
const NEVER_MS = 2 ** 31 - 1;

export async function connect(
  settings: Settings,
  listeners: Listeners,
  signal: AbortSignal,
): Promise<Connection> {
  if (settings.url) return open(settings, settings.type === 'sse' ? 'legacy' : 'auto', listeners, signal);
  // Some stdio servers exit or fall silent if anything comes before `initialize`. One that knows only
  // 2026-07-28 refuses it at once, so this order costs the others nothing.
  return open(settings, 'legacy', listeners, signal).catch((error: unknown) => {
    if (!(error instanceof ProtocolError)) throw error;
    return open(settings, 'auto', listeners, signal);
  });
}

async function open(
  settings: Settings,
  mode: 'auto' | 'legacy',
  { onToolsChanged, onBrokenTool, onStderr, onClose }: Listeners,
  signal: AbortSignal,
): Promise<Connection> {
  const client = new Client(IMPLEMENTATION, {
    versionNegotiation: { mode },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onToolsChanged } },
    listMaxPages: MAX_PAGES,
    logger: {},
  });
  const child = settings.url ? undefined : childTransport(settings);
  child?.stderr?.on('data', (chunk: Buffer) => onStderr(chunk.toString()));
  const transport: Transport = child ?? httpTransport(settings);
  try {
    await untilAborted(client.connect(transport, { signal, timeout: NEVER_MS }), signal);
  } catch (error) {
    await transport.close();
    throw error;
  }
  keepSoundTools(transport, onBrokenTool);

  const connection: Connection = {
    pid: child?.pid ?? undefined,
    protocol: client.getNegotiatedProtocolVersion() ?? '',
    listTools: async (signal) =>
      (await client.listTools(undefined, { signal, timeout: NEVER_MS, cacheMode: 'refresh' })).tools,
    callTool: (name, args, signal) =>
      client.callTool({ name, arguments: args }, { signal, timeout: NEVER_MS }).catch((error: unknown) => {
        if (error instanceof ProtocolError) throw new HermesError('skill_failed', error.message);
        const forgotten =
          transport.sessionId && error instanceof SdkHttpError && [400, 404].includes(error.status);
        throw forgotten ? new HermesError('conflict', messageOf(error)) : error;
      }),
    async close() {
      if (transport instanceof StreamableHTTPClientTransport) {
        await untilAborted(transport.terminateSession(), AbortSignal.timeout(GOODBYE_MS)).catch(() => {});
      }
      await transport.close();
    },
  };
  client.onclose = () => onClose(connection);
  // On the older transport the stream is the session. The SDK would open another, and never initialise it.
  client.onerror = (error) => void (error instanceof SseError && transport.close());
  return connection;
}

function childTransport({ command = '', args, env, cwd }: Settings): ChildTransport | StdioClientTransport {
  // Node would blame the command.
  if (cwd && !existsSync(cwd)) throw new Error(`its cwd, ${cwd}, does not exist`);
  const launch = {
    ...{ command, args, cwd, maxBufferSize: MAX_REPLY_BYTES },
    env: { ...getDefaultEnvironment(), ...env, ...(args.includes('mcp') && { [NESTED]: '1' }) },
  };
  // Windows has no process groups, and there Node's children end with it.
  return process.platform === 'win32'
    ? new StdioClientTransport({ ...launch, stderr: 'pipe' })
    : new ChildTransport(launch);
}
