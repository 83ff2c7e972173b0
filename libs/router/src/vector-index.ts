import { dot, packInto, type PackedVector } from './packed-vector.js';
import { SignIndex } from './sign-index.js';

const PAGE_SLOTS = 256;

/** The skills' directions, all of one length, in signed bytes by slot. */
export class VectorIndex {
  readonly #pages: Int8Array[] = [];
  /** NaN where there is no vector. */
  readonly #scales: number[] = [];
  #signs: SignIndex | undefined;
  #dimensions = 0;

  set(slot: number, vector: Float32Array): void {
    this.#dimensions = vector.length;
    const page = (this.#pages[Math.floor(slot / PAGE_SLOTS)] ??= new Int8Array(PAGE_SLOTS * vector.length));
    while (this.#scales.length < slot) this.#scales.push(NaN);
    this.#scales[slot] = packInto(page, this.#startOf(slot), vector);
    (this.#signs ??= new SignIndex(vector.length)).set(slot, vector);
  }

  delete(slot: number): void {
    if (slot >= this.#scales.length) return;
    this.#scales[slot] = NaN;
    this.#signs?.delete(slot);
  }

  /** Its bytes are valid until the slot next changes. */
  get(slot: number): Omit<PackedVector, 'signs'> | undefined {
    const [scale, start] = [this.#scales[slot], this.#startOf(slot)];
    return scale
      ? { values: this.#pageOf(slot).subarray(start, start + this.#dimensions), scale }
      : undefined;
  }

  /** NaN for a skill with no vector. */
  cosine(query: Float32Array, slot: number): number {
    const scale = this.#scales[slot];
    return scale ? dot(query, this.#pageOf(slot), this.#startOf(slot)) * scale : NaN;
  }

  /** At least `count` visible slots, or all that there are, chosen as the likeliest to be near. */
  near(query: Float32Array, count: number, isVisible: (slot: number) => boolean): number[] {
    if (this.#scales.length > 2 * count) return this.#signs!.near(query, count, isVisible);
    const slots: number[] = [];
    this.#scales.forEach((scale, slot) => scale && isVisible(slot) && slots.push(slot));
    return slots;
  }

  #pageOf(slot: number): Int8Array {
    return this.#pages[Math.floor(slot / PAGE_SLOTS)]!;
  }

  #startOf(slot: number): number {
    return (slot % PAGE_SLOTS) * this.#dimensions;
  }
}
