/** A direction in signed bytes: a quarter of the memory of floats, for an error near 0.001 in a cosine. */
export interface PackedVector {
  values: Int8Array;
  scale: number;
}

export function pack(vector: Float32Array): PackedVector {
  const scale = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / 127;
  const values = new Int8Array(vector.length);
  for (let at = 0; at < vector.length; at++) values[at] = Math.round(vector[at]! / scale);
  return { values, scale };
}

/** The cosine with the sum of several directions; 0 if there are none. */
export function cosineWithSum(query: Float32Array, directions: (PackedVector | undefined)[]): number {
  const sum = new Float32Array(query.length);
  for (const packed of directions) {
    if (packed?.values.length !== query.length) continue;
    for (let at = 0; at < sum.length; at++) sum[at]! += packed.values[at]! * packed.scale;
  }
  let product = 0;
  let squares = 0;
  for (let at = 0; at < sum.length; at++) {
    product += sum[at]! * query[at]!;
    squares += sum[at]! ** 2;
  }
  return product / (Math.sqrt(squares) || 1);
}

/** NaN where there is no vector to compare with. */
export function cosine(query: Float32Array, packed: PackedVector | undefined): number {
  if (packed?.values.length !== query.length) return NaN;
  const { values, scale } = packed;
  let sum = 0;
  for (let at = 0; at < query.length; at++) sum += query[at]! * values[at]!;
  return sum * scale;
}
