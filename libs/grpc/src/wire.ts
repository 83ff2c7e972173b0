// How a call, its caller and its failure are written in gRPC's terms.
import { readFileSync } from 'node:fs';
import { fromBinary, toBinary, type DescMethod, type DescService } from '@bufbuild/protobuf';
import { Metadata, status, type MethodDefinition, type ServiceError, type StatusObject } from '@grpc/grpc-js';
import { HermesError, type ErrorCode, type ErrorJson } from '@hermes/errors';
import { CallerSchema, type Caller } from '@hermes/proto';
import { MAX_MESSAGE_BYTES } from '@hermes/rpc';
import { currentTraceparent } from '@hermes/telemetry';

export const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
  // A peer that vanishes with its machine closes no socket.
  'grpc.keepalive_time_ms': 10_000,
  'grpc.keepalive_timeout_ms': 20_000,
};

export interface Tls {
  ca: Buffer;
  cert: Buffer;
  key: Buffer;
}

export function readTls({ ca, cert, key }: { ca?: string; cert?: string; key?: string }): Tls | undefined {
  if (!ca && !cert && !key) return undefined;
  if (!ca || !cert || !key)
    throw new HermesError('invalid_config', 'cluster.tls needs all of ca, cert and key.');
  return { ca: readFileSync(ca), cert: readFileSync(cert), key: readFileSync(key) };
}

/** Messages are encoded before they get here. */
export const asBuffer = (bytes: Uint8Array): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export function pathOf(method: DescMethod): string {
  return `/${method.parent.typeName}/${method.name}`;
}

/** On the wire a unary call is a stream of one, so a single handler serves both kinds. */
export function definitionOf(service: DescService): Record<string, MethodDefinition<Uint8Array, Uint8Array>> {
  const codec = {
    requestSerialize: asBuffer,
    requestDeserialize: asBuffer,
    responseSerialize: asBuffer,
    responseDeserialize: asBuffer,
  };
  return Object.fromEntries(
    service.methods.map((method) => [
      method.name,
      { path: pathOf(method), requestStream: false, responseStream: true, ...codec },
    ]),
  );
}

export function metadataOf(token: string, caller: Caller): Metadata {
  const metadata = new Metadata();
  metadata.set('authorization', `Bearer ${token}`);
  metadata.set('hermes-caller-bin', asBuffer(toBinary(CallerSchema, caller)));
  const traceparent = currentTraceparent();
  if (traceparent) metadata.set('traceparent', traceparent);
  return metadata;
}

export function callerIn(metadata: Metadata): Caller {
  const [bytes] = metadata.get('hermes-caller-bin');
  if (!Buffer.isBuffer(bytes)) throw new HermesError('unauthenticated', 'The call names no caller.');
  return fromBinary(CallerSchema, bytes);
}

const STATUS: Partial<Record<ErrorCode, status>> = {
  unauthenticated: status.UNAUTHENTICATED,
  forbidden: status.PERMISSION_DENIED,
  not_found: status.NOT_FOUND,
  conflict: status.ABORTED,
  cancelled: status.CANCELLED,
  timeout: status.DEADLINE_EXCEEDED,
  unavailable: status.UNAVAILABLE,
  overloaded: status.RESOURCE_EXHAUSTED,
  rate_limited: status.RESOURCE_EXHAUSTED,
  too_large: status.RESOURCE_EXHAUSTED,
};
/** Trailers are headers, and a peer drops the connection over large ones. */
const LONGEST_MESSAGE = 8000;
const SHOWN_TO_OTHER_CLIENTS = 300;

/** `untouched` says that no handler saw the call, so that another replica may have it. */
export function statusOf(error: HermesError, untouched: boolean): StatusObject {
  const json = { ...error.toJSON(), message: error.message.slice(0, LONGEST_MESSAGE) };
  const metadata = new Metadata();
  metadata.set('hermes-error-bin', Buffer.from(JSON.stringify(json)));
  if (untouched) metadata.set('hermes-untouched', '1');
  const code = STATUS[error.code] ?? (error.httpStatus < 500 ? status.INVALID_ARGUMENT : status.INTERNAL);
  return { code, details: Buffer.from(error.message.slice(0, SHOWN_TO_OTHER_CLIENTS)).toString(), metadata };
}

export function wasUntouched(error: unknown): boolean {
  return ((error as Partial<ServiceError>).metadata?.get('hermes-untouched').length ?? 0) > 0;
}

export function errorOf(cause: ServiceError, peer: string): HermesError {
  const [json] = cause.metadata?.get('hermes-error-bin') ?? [];
  if (json) return HermesError.fromJson(JSON.parse(json.toString()) as ErrorJson);
  if (cause.code === status.DEADLINE_EXCEEDED)
    return new HermesError('timeout', 'The call passed its deadline.', { cause });
  if (cause.code === status.RESOURCE_EXHAUSTED) return new HermesError('too_large', cause.details, { cause });
  return new HermesError('unavailable', `The connection to the ${peer} was lost.`, { cause });
}
