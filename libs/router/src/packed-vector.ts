/** A direction in signed bytes: a quarter of the memory of floats, for an error near 0.001 in a cosine. */
export interface PackedVector {
  values: Int8Array;
  scale: number;
  /** One bit for each value, 30 to a number so that V8 holds them unboxed. */
  signs: number[];
}

export function pack(vector: Float32Array): PackedVector {
  let scale = 0;
  for (const value of vector) scale = Math.max(scale, Math.abs(value) / 127);
  const values = new Int8Array(vector.length);
  for (let at = 0; at < vector.length; at++) values[at] = Math.round(vector[at]! / scale);
  const signs = new Array<number>(Math.ceil(vector.length / 30)).fill(0);
  for (let at = 0; at < vector.length; at++)
    if (vector[at]! > 0) signs[Math.floor(at / 30)]! |= 1 << (at % 30);
  return { values, scale, signs };
}

/** A rough and quick stand-in for the cosine, never below 1: the more signs agree, the higher. */
export function signAgreement({ signs }: PackedVector, other: PackedVector): number {
  let agreeing = 30 * signs.length + 1;
  for (let at = 0; at < signs.length; at++) {
    // Counts the set bits, in pairs, then fours, then bytes.
    let bits = signs[at]! ^ other.signs[at]!;
    bits -= (bits >>> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
    agreeing -= Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return agreeing;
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
