import {
  create,
  fromBinary,
  toBinary,
  type DescMessage,
  type DescMethod,
  type DescService,
  type Message,
  type MessageInitShape,
  type MessageShape,
} from '@bufbuild/protobuf';
import { HermesError, type ErrorJson } from '@hermes/errors';
import { Store } from './store.js';

// The frames that `framesOf` in libs/rpc writes. That library's own client needs Node.
const [FAILURE, END] = [1, 2];
const HEADER_BYTES = 5;
const KEY = 'hermes.key';

type Init = Record<string, unknown>;
type Client<S extends DescService> = {
  [Name in keyof S['method']]: S['method'][Name] extends {
    methodKind: infer Kind;
    input: infer In extends DescMessage;
    output: infer Out extends DescMessage;
  }
    ? (
        request: MessageInitShape<In>,
        signal?: AbortSignal,
      ) => Kind extends 'unary' ? Promise<MessageShape<Out>> : AsyncIterable<MessageShape<Out>>
    : never;
};

/** Set once the gateway has asked for a key, or has refused the one that it was shown. */
export const refused = new Store(false);

export function hasKey(): boolean {
  return sessionStorage.getItem(KEY) !== null;
}

/** Kept for this tab alone. Reloading drops all that was read as someone else. */
export function switchKey(key: string | undefined): void {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  location.reload();
}

/** Throws the gateway's own error for any reply but a success. */
export async function send(path: string, init: RequestInit = {}, otherKey?: string): Promise<Response> {
  const key = otherKey ?? sessionStorage.getItem(KEY);
  const headers = new Headers(init.headers);
  if (key) headers.set('authorization', `Bearer ${key}`);
  const response = await fetch(path, { ...init, headers }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) refused.set(true);
  throw failureIn(await response.text(), `The gateway answered with status ${response.status}.`);
}

export function clientOf<S extends DescService>(service: S): Client<S> {
  const methods = service.methods.map((method) => [
    method.localName,
    (request: Init, signal?: AbortSignal) =>
      (method.methodKind === 'unary' ? unary : stream)(method, request, signal),
  ]);
  return Object.fromEntries(methods) as Client<S>;
}

async function unary(method: DescMethod, request: Init, signal?: AbortSignal): Promise<unknown> {
  let last: Message | undefined;
  for await (const response of stream(method, request, signal)) last = response;
  return last;
}

async function* stream(method: DescMethod, request: Init, signal?: AbortSignal): AsyncGenerator<Message> {
  const { body } = await send(`rpc/${method.parent.typeName}/${method.name}`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-protobuf' },
    body: toBinary(method.input, create(method.input, request)),
    signal,
  });
  const take = readerOf(body as ReadableStream<Uint8Array>);
  for (;;) {
    const header = new DataView((await take(HEADER_BYTES)).buffer);
    const [kind, payload] = [header.getUint8(0), await take(header.getUint32(1))];
    if (kind === END) return;
    if (kind === FAILURE) throw failureIn(new TextDecoder().decode(payload), 'The gateway failed.');
    yield fromBinary(method.output, payload);
  }
}

/** Gives exactly the next `size` bytes, however the network cut them. */
function readerOf(body: ReadableStream<Uint8Array>): (size: number) => Promise<Uint8Array> {
  const reader = body.getReader();
  let held: Uint8Array = new Uint8Array();
  return async (size) => {
    const bytes = new Uint8Array(size);
    for (let filled = 0; filled < size;) {
      if (held.length === 0) held = (await reader.read().catch(unreachable)).value ?? unreachable();
      const piece = held.subarray(0, size - filled);
      bytes.set(piece, filled);
      filled += piece.length;
      held = held.subarray(piece.length);
    }
    return bytes;
  };
}

function unreachable(): never {
  throw new HermesError('unavailable', 'The gateway cannot be reached. Check that it is running.');
}

function failureIn(json: string, otherwise: string): HermesError {
  try {
    return HermesError.fromJson((JSON.parse(json) as { error: ErrorJson }).error);
  } catch {
    return new HermesError('unavailable', otherwise);
  }
}
