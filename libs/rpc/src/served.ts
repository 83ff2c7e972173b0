import {
  create,
  fromBinary,
  toBinary,
  type DescMethod,
  type DescService,
  type Message,
} from '@bufbuild/protobuf';
import { inTrace, streamInTrace, traceOf } from '@hermes/telemetry';
import type { Transport } from './client.js';
import { untilAborted } from './deadline.js';
import type { Call, Service } from './service.js';

type Init = Record<string, unknown>;
type Handler = (request: Message, call: Call) => Promise<Init> | AsyncIterable<Init>;

/** A service of this process, ready to be called directly or put behind gRPC. */
export interface Served {
  service: DescService;
  transport: Transport;
}

/**
 * Messages are encoded even within a process, so no app can lean on shared objects.
 * Handlers given as a function are made by the first call, so that a command loads only what it uses.
 */
export function served<S extends DescService>(
  service: S,
  handlers: Service<S> | (() => Promise<Service<S>>),
): Served {
  let made: Promise<Service<S>> | undefined;
  async function* answer(method: DescMethod, request: Uint8Array, call: Call): AsyncGenerator<Uint8Array> {
    const all = typeof handlers === 'function' ? await (made ??= inTrace(undefined, handlers)) : handlers;
    const handler = (all as Record<string, unknown>)[method.localName] as Handler;
    const result = handler(fromBinary(method.input, request), call);
    const responses = Symbol.asyncIterator in result ? result : [await untilAborted(result, call.signal)];
    for await (const response of responses) yield toBinary(method.output, create(method.output, response));
  }
  return {
    service,
    transport: (method, request, call) => streamInTrace(traceOf(call.caller), answer(method, request, call)),
  };
}
