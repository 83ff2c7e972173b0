import { EventEmitter, once } from 'node:events';
import { isIPv6 } from 'node:net';
import { toBinary, type DescFile, type DescMethod } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import { Server, ServerCredentials, type Metadata, type ServerWritableStream } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { HermesError, messageOf, toHermesError } from '@hermes/errors';
import type { Caller } from '@hermes/proto';
import type { Served, Transport } from '@hermes/rpc';
import { inTrace, parseTraceparent } from '@hermes/telemetry';
import { HealthImplementation } from 'grpc-health-check';
import { asBuffer, CHANNEL_OPTIONS, definitionOf, statusOf, type Tls } from './wire.js';

interface GrpcOptions {
  host: string;
  port: number;
  services: Served[];
  /** Throws unless the call may be made. Health and reflection are open. */
  callerOf(metadata: Metadata): Caller;
  maxCalls: number;
  tls?: Tls;
}

interface GrpcServer {
  port: number;
  /** What the health service says, and so whether peers send calls. */
  setServing(serving: boolean): void;
  /** Turns new calls away, and resolves once the running ones are over or `ms` have passed. */
  drain(ms: number): Promise<void>;
  /** Cancels what still runs, and waits for its handlers. */
  close(): Promise<void>;
}

type Stream = ServerWritableStream<Uint8Array, Uint8Array>;

export async function serveGrpc(options: GrpcOptions): Promise<GrpcServer> {
  const { host, services, maxCalls, tls } = options;
  const server = new Server(CHANNEL_OPTIONS);
  const health = new HealthImplementation({ '': 'NOT_SERVING' });
  const events = new EventEmitter();
  let running = 0;
  let draining = false;

  function take(method: DescMethod, transport: Transport, stream: Stream): void {
    let caller: Caller;
    try {
      caller = options.callerOf(stream.metadata);
      if (draining || running >= maxCalls) {
        const why = draining
          ? 'The server is shutting down.'
          : 'The server is at capacity (cluster.max_calls).';
        throw new HermesError('overloaded', why, { retryAfterSeconds: 1 });
      }
    } catch (error) {
      return void stream.emit('error', statusOf(toHermesError(error), true));
    }
    running++;
    const trace = parseTraceparent(stream.metadata.get('traceparent')[0]);
    void inTrace(trace, () => answer(method, transport, stream, caller)).finally(
      () => --running === 0 && events.emit('idle'),
    );
  }

  for (const { service, transport } of services) {
    if (service.methods.length === 0) continue;
    const handlers = service.methods.map(
      (method) => [method.name, (stream: Stream) => take(method, transport, stream)] as const,
    );
    server.addService(definitionOf(service), Object.fromEntries(handlers));
  }
  health.addToServer(server);
  reflectionOf(services).addToServer(server);

  const credentials = tls
    ? ServerCredentials.createSsl(tls.ca, [{ cert_chain: tls.cert, private_key: tls.key }], true)
    : ServerCredentials.createInsecure();
  const address = `${isIPv6(host) ? `[${host}]` : host}:${options.port}`;
  const port = await new Promise<number>((resolve, reject) =>
    server.bindAsync(address, credentials, (error, bound) =>
      error
        ? reject(new HermesError('unavailable', `Cannot listen on ${address}: ${messageOf(error)}`))
        : resolve(bound),
    ),
  );

  const idle = async (ms: number): Promise<unknown> =>
    running > 0 && once(events, 'idle', { signal: AbortSignal.timeout(ms) }).catch(() => {});
  return {
    port,
    setServing: (serving) => health.setStatus('', serving && !draining ? 'SERVING' : 'NOT_SERVING'),
    async drain(ms) {
      draining = true;
      health.setStatus('', 'NOT_SERVING');
      await idle(ms);
    },
    async close() {
      // A gentle shutdown would wait for ever on the peers that watch our health.
      server.forceShutdown();
      await idle(2000);
    },
  };
}

async function answer(
  method: DescMethod,
  transport: Transport,
  stream: Stream,
  caller: Caller,
): Promise<void> {
  const controller = new AbortController();
  const { signal } = controller;
  const deadline = Number(stream.getDeadline());
  const abort = (): void =>
    controller.abort(
      Date.now() >= deadline ? new HermesError('timeout', 'The call passed its deadline.') : undefined,
    );
  stream.once('cancelled', abort);
  try {
    const call = { caller, signal, ...(deadline < Infinity && { deadline }) };
    // Read to the end though nobody listens: a cancelled turn still has its state to save.
    for await (const response of transport(method, stream.request, call)) {
      if (!signal.aborted && !stream.write(response)) await once(stream, 'drain', { signal }).catch(() => {});
    }
    stream.end();
  } catch (error) {
    stream.emit('error', statusOf(toHermesError(error), false));
  } finally {
    stream.off('cancelled', abort); // It fires after a normal end too.
  }
}

function reflectionOf(services: Served[]): ReflectionService {
  const withImports = (file: DescFile): DescFile[] => [...file.dependencies.flatMap(withImports), file];
  const files = new Set(services.flatMap(({ service }) => withImports(service.file)));
  const fileDescriptorProtos = [...files].map(({ proto }) =>
    asBuffer(toBinary(FileDescriptorProtoSchema, proto)),
  );
  const definition = { all: { fileDescriptorProtos } } as unknown as ConstructorParameters<
    typeof ReflectionService
  >[0];
  return new ReflectionService(definition, { services: services.map(({ service }) => service.typeName) });
}
