import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { findLauncher, userFor, type Launch, type ServerName } from './programs.js';

export const HOST = '127.0.0.1';
const START_MS = 60_000;

export interface Server {
  host: string;
  port: number;
  pid(): number | undefined;
  /** Ends the process at once and keeps its folder, as a crash would. */
  kill(): Promise<void>;
  /** Starts it again on the same port and folder, after killing it if it still runs. */
  restart(): Promise<void>;
  /** Ends the process and removes its folder. */
  stop(): Promise<void>;
}

interface Recipe {
  port: number;
  /** A command that is run once, before the first start. */
  prepare?: (folder: string) => string[];
  command: (folder: string) => string[];
  env?: Record<string, string>;
  /** For a server whose own children would outlive a SIGKILL. */
  killSignal?: NodeJS.Signals;
  /** Throws until the server can be used. */
  ready: () => Promise<unknown>;
}

const running = new Map<ChildProcess, NodeJS.Signals>();
process.once('exit', () => running.forEach((signal, child) => child.kill(signal)));

export async function startServer(name: ServerName, recipe: Recipe): Promise<Server> {
  const launcher = await findLauncher(name);
  if (!launcher) throw new Error(`${name} is not on PATH, and neither conda-forge nor Docker supplied it.`);
  const folder = mkdtempSync(join(tmpdir(), `hsr-${name}-`));
  const { uid, gid } = userFor(name);
  if (uid !== undefined && gid !== undefined) chownSync(folder, uid, gid);
  const launch = (command: string[]): Launch =>
    launcher(command, folder, { HOME: folder, TMPDIR: folder, ...recipe.env });

  let child: ChildProcess | undefined;
  async function kill(): Promise<void> {
    if (!child || !running.has(child)) return;
    child.kill(running.get(child));
    await once(child, 'exit');
  }
  async function restart(): Promise<void> {
    await kill();
    const { file, args, ...options } = launch(recipe.command(folder));
    child = spawn(file, args, { ...options, cwd: folder, stdio: ['ignore', 'pipe', 'pipe'] });
    // The Docker client passes SIGTERM on to its container, but cannot pass SIGKILL.
    running.set(child, recipe.killSignal ?? (file === 'docker' ? 'SIGTERM' : 'SIGKILL'));
    await untilReady(name, child, recipe.ready);
  }
  async function stop(): Promise<void> {
    await kill();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    if (recipe.prepare) {
      const { file, args, ...options } = launch(recipe.prepare(folder));
      await promisify(execFile)(file, args, { ...options, cwd: folder });
    }
    await restart();
  } catch (error) {
    await stop();
    throw error;
  }
  return { host: HOST, port: recipe.port, pid: () => child?.pid, kill, restart, stop };
}

async function untilReady(name: string, child: ChildProcess, ready: Recipe['ready']): Promise<void> {
  let output = '';
  const keep = (text: Buffer | Error): string => (output = (output + text.toString()).slice(-2000));
  child.stdout?.on('data', keep);
  child.stderr?.on('data', keep);
  child.once('error', keep).once('error', () => running.delete(child));
  child.once('exit', () => running.delete(child));

  for (const deadline = Date.now() + START_MS; ; await sleep(25)) {
    try {
      await ready();
      return;
    } catch (cause) {
      if (!running.has(child) || Date.now() > deadline) {
        throw new Error(`${name} did not start:\n${output}`, { cause });
      }
    }
  }
}

/** A port that is free now: `wanted` if that one is. */
export async function freePort(wanted = 0): Promise<number> {
  const server = createServer().listen(wanted, HOST);
  try {
    await once(server, 'listening');
  } catch (error) {
    if (wanted === 0) throw error;
    return freePort();
  }
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Throws unless the server's first reply to `request` begins with `expected`. */
export async function expectReply(port: number, request: string | Buffer, expected: string): Promise<void> {
  const socket = connect(port, HOST);
  try {
    socket.write(request);
    const [reply] = (await once(socket, 'data', { signal: AbortSignal.timeout(2000) })) as [Buffer];
    if (!reply.toString().startsWith(expected)) throw new Error(reply.toString());
  } finally {
    socket.destroy();
  }
}
