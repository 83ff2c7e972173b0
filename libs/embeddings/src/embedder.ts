/** Some models encode a request and the text that answers it differently. */
export type TextKind = 'query' | 'skill';

export interface EmbedOptions {
  kind: TextKind;
  /** Nobody is waiting for the result, so other calls may go first. */
  background?: boolean;
  signal?: AbortSignal;
}

export interface Embedder {
  /** Vectors are comparable only when this is the same. */
  readonly model: string;
  /** One vector of length 1 for each text, or of length 0 for a text that the model cannot read. */
  embed(texts: string[], options: EmbedOptions): Promise<Float32Array[]>;
  /** Rejects the calls in flight. */
  close(): Promise<void>;
}

/** Scales a vector to length 1, in place. All zeros stay zeros. */
export function normalize(vector: Float32Array): Float32Array {
  let squares = 0;
  for (let at = 0; at < vector.length; at++) squares += vector[at]! ** 2;
  const length = Math.sqrt(squares) || 1;
  for (let at = 0; at < vector.length; at++) vector[at]! /= length;
  return vector;
}
