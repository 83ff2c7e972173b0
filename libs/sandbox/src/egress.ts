import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { connect, type LookupFunction } from 'node:net';
import type { Duplex } from 'node:stream';
import { HermesError, messageOf } from '@hermes/errors';
import { giveToSandbox } from './scratch.js';

/** The addresses at which a host may be reached. Throws `forbidden` if it may not. */
type Admit = (hostname: string, port: number) => Promise<LookupAddress[]>;

const MAX_CONNECTIONS = 64;
const KEPT_DENIALS = 5;

/** Makes a connection go to the addresses that were checked: a second lookup could answer otherwise. */
export function pinnedTo(addresses: LookupAddress[]): LookupFunction {
  const [first = { address: '', family: 0 }] = addresses;
  return (_name, { all }, done) =>
    process.nextTick(done, null, ...(all ? [addresses] : [first.address, first.family]));
}

/** One sandbox's way out: an HTTP proxy on a Unix socket. */
export class Egress {
  /** False between calls, when it makes no new connection. */
  open = true;
  private readonly denials = new Map<string, HermesError>();
  private readonly connections = new Set<Duplex>();
  /** Not imported, as most commands start no proxy. */
  private readonly http = process.getBuiltinModule('node:http');
  private readonly server: Server;

  static async listen(socket: string, admit: Admit): Promise<Egress> {
    const egress = new Egress(admit);
    await once(egress.server.listen(socket).unref(), 'listening');
    await giveToSandbox(socket);
    return egress;
  }

  private constructor(private readonly admit: Admit) {
    this.server = this.http.createServer((incoming, reply) => {
      this.forward(incoming, reply)
        .catch((error: unknown) => reply.writeHead(...statusOf(error)).end(`${messageOf(error)}\n`))
        .catch(() => reply.destroy());
    });
    this.server.maxConnections = MAX_CONNECTIONS;
    this.server.on('connection', (inner: Duplex) => {
      this.connections.add(inner.on('error', () => {}).on('close', () => this.connections.delete(inner)));
    });
    this.server.on('connect', ({ url = '' }, inner, head) => {
      this.tunnel(url, inner, head).catch((error: unknown) =>
        inner.end(`HTTP/1.1 ${statusOf(error).join(' ')}\r\ncontent-length: 0\r\n\r\n`, () =>
          inner.destroy(),
        ),
      );
    });
  }

  /** What was refused since it was last asked. */
  takeDenials(): HermesError[] {
    const denials = [...this.denials.values()];
    this.denials.clear();
    return denials;
  }

  close(): void {
    this.server.close();
    for (const inner of this.connections) inner.destroy();
  }

  private async routeTo({
    hostname,
    port,
  }: URL): Promise<{ host: string; port: number; lookup: LookupFunction }> {
    if (!this.open) throw new HermesError('forbidden', 'A skill has no network between calls.');
    try {
      const to = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 80) };
      return { ...to, lookup: pinnedTo(await this.admit(hostname, to.port)) };
    } catch (error) {
      if (isDenial(error) && this.denials.size < KEPT_DENIALS) this.denials.set(error.message, error);
      throw error;
    }
  }

  private async tunnel(authority: string, inner: Duplex, head: Buffer): Promise<void> {
    const route = await this.routeTo(new URL(`http://${authority}`));
    if (inner.destroyed) return;
    const outer = connect(route);
    inner.on('close', () => outer.destroy());
    await once(outer, 'connect');
    inner.write('HTTP/1.1 200 Connected\r\n\r\n');
    outer.on('error', () => inner.destroy()).write(head);
    inner.pipe(outer).pipe(inner);
  }

  private async forward(incoming: IncomingMessage, reply: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? '');
    if (url.protocol !== 'http:') throw new Error('Use CONNECT for anything but plain HTTP.');
    const route = await this.routeTo(url);
    if (incoming.socket.destroyed) return;
    const headers = { ...incoming.headers, host: url.host, connection: 'close' };
    const outer = this.http.request({
      ...route,
      method: incoming.method,
      path: url.pathname + url.search,
      headers,
      agent: false,
    });
    reply.on('close', () => outer.destroy());
    incoming.pipe(outer.on('error', () => {}));
    const [answer] = (await once(outer, 'response')) as [IncomingMessage];
    answer
      .on('error', () => reply.destroy())
      .pipe(reply.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
  }
}

function isDenial(error: unknown): error is HermesError {
  return error instanceof HermesError && error.code === 'forbidden';
}

function statusOf(error: unknown): [number, string] {
  return isDenial(error) ? [403, 'Not granted to this skill'] : [502, 'Not reached'];
}
