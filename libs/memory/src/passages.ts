import { sentencesOf } from '@hermes/context';
import { normalize } from '@hermes/embeddings';
import { cosine, pack, signAgreement, type PackedVector } from '@hermes/router';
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
  const values = new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  return Array.from({ length: passages }, (_, at) =>
    pack(normalize(new Float32Array(values.subarray(at * size, (at + 1) * size)))),
  ).filter(({ scale }) => scale > 0);
}

/** The cosine with the closest passage. */
export function closest(query: Float32Array, passages: PackedVector[]): number {
  return passages.reduce((best, own) => Math.max(best, cosine(query, own) || 0), -1);
}

/** The same from the signs alone, which is far quicker and a little off. */
export function roughlyClosestTo(query: Float32Array): (passages: PackedVector[]) => number {
  const packed = pack(query);
  const most = signAgreement(packed, packed);
  const cosines = Array.from({ length: most + 1 }, (_, agreeing) =>
    Math.cos((Math.PI * (most - agreeing)) / query.length),
  );
  return (passages) => {
    let agreeing = 0;
    for (const own of passages) agreeing = Math.max(agreeing, signAgreement(packed, own));
    return cosines[agreeing]!;
  };
}
