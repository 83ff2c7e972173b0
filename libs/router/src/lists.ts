const PAGE_BITS = 20;
const FIRST_PAGE = 256;
/** What is kept of each list, in this order. */
const [PAGE, START, LENGTH, ROOM, FIELDS] = [0, 1, 2, 3, 4];

/**
 * Numbered lists of whole numbers, in a few large arrays. A million of them give the garbage collector nothing to
 * visit, where as many typed arrays would take 200 MB and lengthen its pauses. A list that is outgrown or emptied
 * leaves its block to the next list of that size.
 */
export class Lists {
  readonly #pages = [new Uint32Array(FIRST_PAGE)];
  /** Of the last page. */
  #used = 0;
  #heads = new Int32Array(16 * FIELDS);
  /** By size, each as `page << PAGE_BITS | start`. */
  readonly #freeBlocks = new Map<number, number[]>();

  /** The list is the `length` numbers from `start` in this array, until it next changes. */
  page(list: number): Uint32Array {
    return this.#pages[this.#heads[list * FIELDS + PAGE]!]!;
  }

  start(list: number): number {
    return this.#heads[list * FIELDS + START]!;
  }

  length(list: number): number {
    return this.#heads[list * FIELDS + LENGTH] ?? 0;
  }

  /** Fills a list that is empty. */
  set(list: number, values: number[]): void {
    this.#resize(list, values.length);
    this.page(list).set(values, this.start(list));
  }

  /** Adds to a list that is in ascending order. */
  insert(list: number, value: number): void {
    const length = this.length(list);
    this.#resize(list, length + 1);
    const page = this.page(list);
    const start = this.start(list);
    const end = start + length;
    const at = length === 0 || page[end - 1]! < value ? end : placeOf(value, page, start, end);
    if (at < end) page.copyWithin(at + 1, at, end);
    page[at] = value;
  }

  /** Takes the first value that is at least `least` out of a list that is in ascending order. */
  remove(list: number, least: number): void {
    const page = this.page(list);
    const end = this.start(list) + this.length(list);
    const at = placeOf(least, page, this.start(list), end);
    page.copyWithin(at, at + 1, end);
    this.#resize(list, this.length(list) - 1);
  }

  clear(list: number): void {
    this.#resize(list, 0);
  }

  #resize(list: number, length: number): void {
    const head = list * FIELDS;
    if (head >= this.#heads.length) {
      const larger = new Int32Array(2 * head);
      larger.set(this.#heads);
      this.#heads = larger;
    }
    const room = this.#heads[head + ROOM]!;
    if (length > room || 4 * length < room) this.#move(list, roomFor(length));
    this.#heads[head + LENGTH] = length;
  }

  #move(list: number, room: number): void {
    const heads = this.#heads;
    const head = list * FIELDS;
    const block = this.#freeBlocks.get(room)?.pop() ?? this.#newBlock(room);
    const page = block >>> PAGE_BITS;
    const start = block & (2 ** PAGE_BITS - 1);
    const from = this.page(list);
    const to = this.#pages[page]!;
    const oldStart = this.start(list);
    const oldRoom = heads[head + ROOM]!;
    for (let at = Math.min(this.length(list), room) - 1; at >= 0; at--) to[start + at] = from[oldStart + at]!;
    if (oldRoom > 0) {
      const free = this.#freeBlocks.get(oldRoom) ?? [];
      free.push((heads[head + PAGE]! << PAGE_BITS) | oldStart);
      this.#freeBlocks.set(oldRoom, free);
    }
    heads[head + PAGE] = page;
    heads[head + START] = start;
    heads[head + ROOM] = room;
  }

  #newBlock(room: number): number {
    if (room === 0) return 0;
    const { length } = this.#pages.at(-1)!;
    if (this.#used + room > length) {
      this.#pages.push(new Uint32Array(Math.max(room, Math.min(2 * length, 2 ** PAGE_BITS))));
      this.#used = 0;
    }
    this.#used += room;
    return ((this.#pages.length - 1) << PAGE_BITS) | (this.#used - room);
  }
}

/** Rounds up to one of 1, 2, 3, 4, 6, 8, 12, 16 and so on, so that blocks fit other lists. */
function roomFor(length: number): number {
  if (length <= 4) return length;
  const step = 1 << (30 - Math.clz32(length - 1));
  return Math.ceil(length / step) * step;
}

function placeOf(value: number, page: Uint32Array, low: number, high: number): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (page[middle]! < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
