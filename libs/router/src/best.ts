/** Keeps the `count` slots with the highest scores above 0. Of equal scores, the higher lot wins. */
export class Best {
  /** No lower score can enter, so a caller may skip what else it would ask about the slot. */
  floor = Number.MIN_VALUE;
  readonly #count: number;
  readonly #lots: number[];
  /** A heap, with the worst first. */
  readonly #slots: number[] = [];
  readonly #scores: number[] = [];

  constructor(count: number, lots: number[]) {
    this.#count = count;
    this.#lots = lots;
  }

  takes(slot: number, score: number): boolean {
    return score >= this.floor && (this.#slots.length < this.#count || this.#beats(slot, score, 0));
  }

  offer(slot: number, score: number): void {
    if (!this.takes(slot, score)) return;
    if (this.#slots.length < this.#count) this.#rise(slot, score);
    else this.#sink(slot, score);
    if (this.#slots.length === this.#count) this.floor = this.#scores[0]!;
  }

  /** Best first. It leaves none behind. */
  drain(): number[] {
    const worstFirst: number[] = [];
    while (this.#slots.length > 0) {
      worstFirst.push(this.#slots[0]!);
      const slot = this.#slots.pop()!;
      const score = this.#scores.pop()!;
      if (this.#slots.length > 0) this.#sink(slot, score);
    }
    return worstFirst.reverse();
  }

  #rise(slot: number, score: number): void {
    let at = this.#slots.length;
    for (let parent; at > 0 && !this.#beats(slot, score, (parent = (at - 1) >> 1)); at = parent)
      this.#put(at, this.#slots[parent]!, this.#scores[parent]!);
    this.#put(at, slot, score);
  }

  /** Takes the place of the worst. */
  #sink(slot: number, score: number): void {
    const slots = this.#slots;
    const scores = this.#scores;
    let at = 0;
    for (let child = 1; child < slots.length; at = child, child = 2 * at + 1) {
      if (child + 1 < slots.length && this.#beats(slots[child]!, scores[child]!, child + 1)) child++;
      if (!this.#beats(slot, score, child)) break;
      this.#put(at, slots[child]!, scores[child]!);
    }
    this.#put(at, slot, score);
  }

  #put(at: number, slot: number, score: number): void {
    this.#slots[at] = slot;
    this.#scores[at] = score;
  }

  #beats(slot: number, score: number, at: number): boolean {
    const other = this.#scores[at]!;
    return score > other || (score === other && this.#lots[slot]! > this.#lots[this.#slots[at]!]!);
  }
}
