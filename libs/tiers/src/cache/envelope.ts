import { createHash } from 'node:crypto';

// An envelope is one byte of version, a SHA-256 and the payload. The hash covers the key too, so an entry
// that turns up under another key is as corrupt as one with a flipped bit.
const VERSION = 1;
const HEADER_BYTES = 1 + 32;

export function seal(key: string, payload: Uint8Array): Buffer {
  return Buffer.concat([Buffer.of(VERSION), checksum(key, payload), payload]);
}

/** The payload, unless the envelope is damaged or of another version. */
export function unseal(key: string, envelope: Uint8Array): Uint8Array | undefined {
  const payload = new Uint8Array(envelope.subarray(HEADER_BYTES));
  const intact = envelope[0] === VERSION && checksum(key, payload).equals(envelope.subarray(1, HEADER_BYTES));
  return intact ? payload : undefined;
}

function checksum(key: string, payload: Uint8Array): Buffer {
  return createHash('sha256').update(JSON.stringify(key)).update(payload).digest();
}
