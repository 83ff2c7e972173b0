import {
  create,
  fromBinary,
  toBinary,
  type DescMethod,
  type DescService,
  type Message,
} from '@bufbuild/protobuf';
import { HermesError, toHermesError } from '@hermes/errors';
import { withDeadline } from './deadline.js';
import type { Call, CallOptions, Client } from './service.js';

/** The same on every transport, so that what works in one process works across several. */
export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/** Carries one encoded request, and yields the encoded responses: exactly one for a unary method. */
export type Transport = (method: DescMethod, request: Uint8Array, call: Call) => AsyncIterable<Uint8Array>;

type Init = Record<string, unknown>;

export function createClient<S extends DescService>(service: S, transport: Transport): Client<S> {
  async function* stream(method: DescMethod, request: Init, options: CallOptions): AsyncGenerator<Message> {
    const late = (): Error => new HermesError('timeout', `${method.name} passed its deadline.`);
    const { signal, release } = withDeadline(options.signal, options.timeoutMs, late);
    try {
      signal.throwIfAborted();
      const bytes = withinLimit(toBinary(method.input, create(method.input, request)));
      const deadline = Math.min(options.deadline ?? Infinity, Date.now() + (options.timeoutMs ?? Infinity));
      const call = { caller: options.caller, signal, ...(deadline < Infinity && { deadline }) };
      for await (const response of transport(method, bytes, call)) {
        yield fromBinary(method.output, withinLimit(response));
      }
    } catch (error) {
      throw toHermesError(signal.aborted ? signal.reason : error);
    } finally {
      release();
    }
  }

  async function unary(method: DescMethod, request: Init, options: CallOptions): Promise<Message> {
    let last: Message | undefined;
    for await (const response of stream(method, request, options)) last = response;
    if (!last) throw new HermesError('unavailable', `${method.name} ended with no response.`);
    return last;
  }

  const methods = service.methods.map((method) => [
    method.localName,
    (request: Init, options: CallOptions) =>
      (method.methodKind === 'unary' ? unary : stream)(method, request, options),
  ]);
  return Object.fromEntries(methods) as Client<S>;
}

function withinLimit(bytes: Uint8Array): Uint8Array {
  if (bytes.length > MAX_MESSAGE_BYTES) {
    throw new HermesError('too_large', `A message may hold at most ${MAX_MESSAGE_BYTES / 2 ** 20} MiB.`);
  }
  return bytes;
}
