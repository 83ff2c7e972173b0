/** A direction in signed bytes: a quarter of the memory of floats, for an error near 0.001 in a cosine. */
export interface PackedVector {
  values: Int8Array;
  scale: number;
  /** One bit for each value, 30 to a number so that V8 holds them unboxed. */
  signs: number[];
}

export function pack(vector: Float32Array): PackedVector {
  const values = new Int8Array(vector.length);
  const signs = new Array<number>(Math.ceil(vector.length / 30)).fill(0);
  for (let at = 0; at < vector.length; at++)
    if (vector[at]! > 0) signs[Math.floor(at / 30)]! |= 1 << (at % 30);
  return { values, scale: packInto(values, 0, vector), signs };
}

/** Writes the bytes from `start` on, and returns their scale. */
export function packInto(values: Int8Array, start: number, vector: Float32Array): number {
  let scale = 0;
  for (let at = 0; at < vector.length; at++) scale = Math.max(scale, Math.abs(vector[at]!) / 127);
  for (let at = 0; at < vector.length; at++) values[start + at] = Math.floor(vector[at]! / scale + 0.5);
  return scale;
}

/** A rough and quick stand-in for the cosine, never below 1: the more signs agree, the higher. */
export function signAgreement({ signs }: PackedVector, other: PackedVector): number {
  let agreeing = 30 * signs.length + 1;
  for (let at = 0; at < signs.length; at++) agreeing -= bitsSet(signs[at]! ^ other.signs[at]!);
  return agreeing;
}

/** Counts in pairs, then fours, then bytes. */
export function bitsSet(bits: number): number {
  bits -= (bits >>> 1) & 0x55555555;
  bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
  return Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** The cosine with the sum of several directions; 0 if there are none. */
export function cosineWithSum(
  query: Float32Array,
  directions: (Omit<PackedVector, 'signs'> | undefined)[],
): number {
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
  return packed?.values.length === query.length ? dot(query, packed.values, 0) * packed.scale : NaN;
}

/** With the bytes from `start` on. Four sums, so that no addition waits for the one before. */
export function dot(query: Float32Array, values: Int8Array, start: number): number {
  let a = 0;
  let b = 0;
  let c = 0;
  let d = 0;
  let at = 0;
  for (const end = query.length - 3; at < end; at += 4) {
    a += query[at]! * values[start + at]!;
    b += query[at + 1]! * values[start + at + 1]!;
    c += query[at + 2]! * values[start + at + 2]!;
    d += query[at + 3]! * values[start + at + 3]!;
  }
  for (; at < query.length; at++) a += query[at]! * values[start + at]!;
  return a + b + c + d;
}
