import type { DescMessage, DescService, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import type { Caller } from '@hermes/proto';

/** What travels beside every request. */
export interface Call {
  caller: Caller;
  /** Aborts when the caller gives up or its deadline passes. */
  signal: AbortSignal;
  /** In milliseconds since 1970. A call made with this one as its options inherits it. */
  deadline?: number;
}

export interface CallOptions {
  caller: Caller;
  signal?: AbortSignal;
  timeoutMs?: number;
  deadline?: number;
}

interface Method<Kind, In extends DescMessage, Out extends DescMessage> {
  methodKind: Kind;
  input: In;
  output: Out;
}

/** The handlers that implement a proto service. Methods are unary or server-streaming. */
export type Service<S extends DescService> = {
  [Name in keyof S['method']]: S['method'][Name] extends Method<infer Kind, infer In, infer Out>
    ? (
        request: MessageShape<In>,
        call: Call,
      ) => Kind extends 'unary' ? Promise<MessageInitShape<Out>> : AsyncIterable<MessageInitShape<Out>>
    : never;
};

export type Client<S extends DescService> = {
  [Name in keyof S['method']]: S['method'][Name] extends Method<infer Kind, infer In, infer Out>
    ? (
        request: MessageInitShape<In>,
        options: CallOptions,
      ) => Kind extends 'unary' ? Promise<MessageShape<Out>> : AsyncIterable<MessageShape<Out>>
    : never;
};

/** An admin holds every role. */
export function requireRole({ roles }: Caller, role: 'admin' | 'publisher', action: string): void {
  if (!roles.includes(role) && !roles.includes('admin')) {
    throw new HermesError('forbidden', `You need the role "${role}" to ${action}.`);
  }
}
