import { sentencesOf } from '@hermes/context';
import { pack, type PackedVector } from '@hermes/router';
import { textOf, type Statement } from './fact.js';

const MOST_PASSAGES = 12;

/** A fact is matched sentence by sentence, as one vector for a paragraph blurs its details. */
export function passagesOf(fact: Statement): string[] {
  const sentences = sentencesOf(textOf(fact));
  if (sentences.length <= MOST_PASSAGES) return sentences;
  return [...sentences.slice(0, MOST_PASSAGES - 1), sentences.slice(MOST_PASSAGES - 1).join(' ')];
}

/** A signed byte for each value, passage after passage. The vectors have length 1, so no scale is stored. */
export function encodeVectors(vectors: Float32Array[]): Uint8Array {
  return Buffer.concat(vectors.map((vector) => new Uint8Array(pack(vector).values.buffer)));
}

/** Without those of passages that the model could not read. */
export function decodeVectors(bytes: Uint8Array, passages: number): PackedVector[] {
  const size = bytes.length / passages;
  return Array.from({ length: passages }, (_, at) => {
    const values = new Int8Array(bytes.subarray(at * size, (at + 1) * size));
    let squares = 0;
    for (const value of values) squares += value * value;
    return { values, scale: 1 / Math.sqrt(squares), signs: [] };
  }).filter(({ scale }) => scale < Infinity);
}
