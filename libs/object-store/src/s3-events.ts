import { unescape as percentDecode } from 'node:querystring';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'minio';
import { codeOf } from './s3-client.js';

const RECONNECT_MS = 2000;

/** The object keys in a webhook's S3 event, bare or inside an SNS or EventBridge message. */
export function keysInBucketEvent(event: unknown): string[] {
  return keysAsSent(event).map((key) => percentDecode(key.replaceAll('+', ' ')));
}

/** A webhook's keys are URL-encoded; those on MinIO's stream are not. */
function keysAsSent(event: unknown): string[] {
  type Target = { object?: { key?: unknown } } | null;
  const { Records, detail, Message } = (event ?? {}) as {
    Records?: unknown;
    detail?: Target;
    Message?: unknown;
  };
  if (typeof Message === 'string') return keysAsSent(parseJson(Message));
  const targets = Array.isArray(Records)
    ? (Records as ({ s3?: Target } | null)[]).map((r) => r?.s3)
    : [detail];
  return targets.map((target) => target?.object?.key).filter((key) => typeof key === 'string');
}

/**
 * Follows MinIO's event stream until the signal aborts or the server turns out to have none. The client's
 * own listener is no use: it never reconnects, and another server's XML reply makes it end the process.
 */
export async function followEvents(
  from: { client: () => Promise<Client>; bucket: string; prefix: string },
  onChange: (key: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const events = ['s3:ObjectCreated:*', 's3:ObjectRemoved:*'].map((name) => `events=${escape(name)}`);
  const query = [...events, `prefix=${escape(from.prefix)}`].join('&');
  while (!signal.aborted) {
    try {
      const client = await from.client();
      signal.throwIfAborted();
      const response = await client.makeRequestAsync({ method: 'GET', bucketName: from.bucket, query });
      let unfinished = '';
      for await (const text of addAbortSignal(signal, response).setEncoding('utf8')) {
        const lines = (unfinished + String(text)).trimStart().split('\n');
        if (lines[0]?.startsWith('<')) return;
        unfinished = lines.pop() ?? '';
        for (const key of lines.map(parseJson).flatMap(keysAsSent)) onChange(key);
      }
    } catch (error) {
      if (/^(NotImplemented|MethodNotAllowed|AccessDenied)$/.test(codeOf(error))) return;
    }
    await sleep(RECONNECT_MS, undefined, { signal }).catch(() => {});
  }
}

/** As a signed request needs it: stricter than `encodeURIComponent`. */
function escape(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
