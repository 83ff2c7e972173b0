import { create, fromBinary, toBinary, type DescService, type Message } from '@bufbuild/protobuf';
import type { Transport } from './client.js';
import { untilAborted } from './deadline.js';
import type { Call, Service } from './service.js';

type Init = Record<string, unknown>;
type Handler = (request: Message, call: Call) => Promise<Init> | AsyncIterable<Init>;

/** Calls a service in this process. Messages are still encoded, so no app can lean on shared objects. */
export function localTransport<S extends DescService>(_service: S, handlers: Service<S>): Transport {
  return async function* (method, request, call) {
    const handler = (handlers as Record<string, unknown>)[method.localName] as Handler;
    const result = handler(fromBinary(method.input, request), call);
    const responses = Symbol.asyncIterator in result ? result : [await untilAborted(result, call.signal)];
    for await (const response of responses) yield toBinary(method.output, create(method.output, response));
  };
}
