// Time is counted in uses of the whole tier, and a key's age is the time since its own last use.
// Ages fall in bands that each span about √2, up to 130,000, after which all are one.
const BANDS = 33;
/** How many observed reuses the first guess at a band counts for. */
const GUESS_WEIGHT = 2;

const bandOf = (age: number): number => Math.min(BANDS - 1, Math.floor(2 * Math.log2(age / 2 + 1)));
const startOf = (band: number): number => 2 * (2 ** (band / 2) - 1);

interface Band {
  start: number;
  end: number;
  /** The reuses that came at these ages, and all the time that keys spent at them. */
  reuses: number;
  waited: number;
  rate: number;
}

/** Learns how soon keys of one kind are used again, by how long they have waited so far. */
export class ReuseCurve {
  private readonly bands: Band[];
  private readonly guess: (age: number) => number;

  /** `guess` gives the chance of a reuse in one step of time, for as long as little has been seen. */
  constructor(guess: (age: number) => number) {
    this.guess = guess;
    this.bands = Array.from({ length: BANDS }, (_, band) => ({
      start: startOf(band),
      end: band === BANDS - 1 ? Infinity : startOf(band + 1),
      reuses: 0,
      waited: 0,
      rate: guess(startOf(band)),
    }));
  }

  /** The hits for each step of time that keeping a key of this age is expected to earn, as of the last `refit`. */
  rateAt(age: number): number {
    return this.bandAt(age).rate;
  }

  recordWait(fromAge: number, toAge: number): void {
    for (const band of this.bands.slice(bandOf(fromAge), bandOf(toAge) + 1)) {
      band.waited += Math.min(toAge, band.end) - Math.max(fromAge, band.start);
    }
  }

  recordReuse(age: number): void {
    this.bandAt(age).reuses++;
  }

  /** Works the rates out again, then keeps the share `kept` of the evidence. */
  refit(kept: number): void {
    for (const [i, band] of this.bands.entries()) band.rate = this.bestRate(this.bands.slice(i));
    for (const band of this.bands) {
      band.reuses *= kept;
      band.waited *= kept;
    }
  }

  /**
   * Hits over time held, for the best age at which to give up on a key. Looking ahead like this is what keeps
   * a key through a wait that is long but regular, as in a loop.
   */
  private bestRate(ahead: Band[]): number {
    let [waiting, hits, held, best] = [1, 0, 0, 0];
    for (const [i, { start, end, reuses, waited }] of ahead.entries()) {
      const hazard = (reuses + GUESS_WEIGHT) / (waited + GUESS_WEIGHT / this.guess(start));
      // On average a key is halfway through its own band.
      const reused = waiting * -Math.expm1(-hazard * (end - start) * (i === 0 ? 0.5 : 1));
      waiting -= reused;
      hits += reused;
      held += reused / hazard;
      best = Math.max(best, hits / held);
    }
    return best;
  }

  private bandAt(age: number): Band {
    return this.bands[bandOf(age)] as Band;
  }
}
