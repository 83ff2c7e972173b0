/** Vectors by model and content hash. A vector never changes, so writers need not coordinate. */
export interface VectorStore {
  /** Those of `hashes` that are stored. */
  get(model: string, hashes: string[]): Promise<Map<string, Float32Array>>;
  /** Those of `hashes` that are not stored. */
  missing(model: string, hashes: string[]): Promise<string[]>;
  put(model: string, vectors: Map<string, Float32Array>): Promise<void>;
  delete(model: string, hashes: string[]): Promise<void>;
  close(): Promise<void>;
}

export function toBytes(vector: Float32Array): Buffer {
  return Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength);
}

/** Copies, since a driver's buffer need not be aligned for floats. */
export function fromBytes(bytes: Uint8Array): Float32Array {
  return new Float32Array(new Uint8Array(bytes).buffer);
}
