import { isIP } from 'node:net';
import type { DescMethod } from '@bufbuild/protobuf';
import { Client, credentials, type ClientReadableStream, type MethodDefinition } from '@grpc/grpc-js';
import type { Call } from '@hermes/rpc';
import { service as healthService } from 'grpc-health-check';
import type { Address } from './discovery.js';
import { asBuffer, CHANNEL_OPTIONS, metadataOf, pathOf, type Tls } from './wire.js';

const WATCH = healthService.Watch as unknown as MethodDefinition<{ service: string }, { status: string }>;
const WATCH_AGAIN_MS = 250;

/** The connection to one process, and whether that wants calls. */
export class Replica {
  readonly target: string;
  serving = false;
  /** Our own calls that it has not yet answered. */
  load = 0;
  private readonly client: Client;
  private watch?: ClientReadableStream<unknown>;
  private timer?: NodeJS.Timeout;
  private retired = false;

  constructor(
    { target, name }: Address,
    private readonly options: { token: string; tls?: Tls; onServing(): void },
  ) {
    const { tls } = options;
    this.target = target;
    this.client = new Client(
      target,
      tls ? credentials.createSsl(tls.ca, tls.key, tls.cert) : credentials.createInsecure(),
      {
        ...CHANNEL_OPTIONS,
        'grpc.initial_reconnect_backoff_ms': 100,
        'grpc.max_reconnect_backoff_ms': 500,
        // Channelz dates every message. A server must keep it, or `forceShutdown` leaves its connections open.
        'grpc.enable_channelz': 0,
        'grpc.enable_http_proxy': 0,
        'grpc.use_local_subchannel_pool': 1,
        ...(tls && !isIP(name) && { 'grpc.ssl_target_name_override': name }),
      },
    );
    this.watchHealth();
  }

  /** Throws gRPC's own errors. */
  async *call(
    method: DescMethod,
    request: Uint8Array,
    { caller, signal, deadline }: Call,
  ): AsyncGenerator<Uint8Array, void> {
    const metadata = metadataOf(this.options.token, caller);
    const stream = this.client.makeServerStreamRequest(
      pathOf(method),
      asBuffer,
      asBuffer,
      request,
      metadata,
      { deadline },
    );
    const cancel = (): void => stream.cancel();
    stream.on('error', () => {}); // For the one that follows our own cancelling, when nobody reads any more.
    signal.addEventListener('abort', cancel);
    this.load++;
    try {
      yield* stream as AsyncIterable<Uint8Array>;
    } finally {
      signal.removeEventListener('abort', cancel);
      if (!stream.readableEnded) cancel();
      if (--this.load === 0 && this.retired) this.client.close();
    }
  }

  /** Takes no more calls. Those under way go on. */
  retire(): void {
    this.retired = true;
    this.serving = false;
    clearTimeout(this.timer);
    this.watch?.cancel();
    if (this.load === 0) this.client.close();
  }

  private watchHealth(): void {
    this.watch = this.client
      .makeServerStreamRequest(WATCH.path, WATCH.requestSerialize, WATCH.responseDeserialize, { service: '' })
      .on('data', ({ status }: { status: string }) => {
        this.serving = status === 'SERVING' && !this.retired;
        if (this.serving) this.options.onServing();
      })
      .on('error', () => {})
      .on('status', () => {
        this.serving = false;
        if (!this.retired) this.timer = setTimeout(() => this.watchHealth(), WATCH_AGAIN_MS);
      });
  }
}
