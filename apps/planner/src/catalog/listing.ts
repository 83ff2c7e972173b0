import type { IndexEntry } from '@hermes/proto';
import { ALL_TEAMS } from '@hermes/skill-index';

const LONGEST_RUN = 512;

type Sharing = Pick<IndexEntry, 'team' | 'sharedWith'> | undefined;

/** The ids that are shared with each team, in order. Neither a change nor the start of a list reads the others. */
export class Listing {
  /** By audience, short sorted runs that follow each other. None is empty. */
  private readonly runs = new Map<string, string[][]>();

  add(id: string, sharing: Sharing): void {
    for (const audience of audiencesOf(sharing)) {
      const runs = this.runs.get(audience) ?? [[]];
      this.runs.set(audience, runs);
      const [at, place] = placeOf(id, runs);
      const run = runs[at]!;
      run.splice(place, 0, id);
      if (run.length > LONGEST_RUN) runs.splice(at + 1, 0, run.splice(LONGEST_RUN / 2));
    }
  }

  remove(id: string, sharing: Sharing): void {
    for (const audience of audiencesOf(sharing)) {
      const runs = this.runs.get(audience)!;
      const [at, place] = placeOf(id, runs);
      runs[at]!.splice(place - 1, 1);
      if (runs[at]!.length === 0) runs.splice(at, 1);
      if (runs.length === 0) this.runs.delete(audience);
    }
  }

  /** Read it without waiting in between, as a change would make it skip or repeat an id. */
  *after(id: string, team: string): Generator<string> {
    const own = this.from(id, team);
    let next = own.next();
    for (const common of this.from(id, ALL_TEAMS)) {
      for (; !next.done && next.value < common; next = own.next()) yield next.value;
      yield common;
    }
    for (; !next.done; next = own.next()) yield next.value;
  }

  private *from(id: string, audience: string): Generator<string, void> {
    const runs = this.runs.get(audience) ?? [[]];
    for (let [at, place] = placeOf(id, runs); at < runs.length; at++, place = 0)
      for (const run = runs[at]!; place < run.length; place++) yield run[place]!;
  }
}

function audiencesOf(sharing: Sharing): Set<string> {
  const forAll = !sharing || sharing.sharedWith.includes(ALL_TEAMS);
  return new Set(forAll ? [ALL_TEAMS] : [sharing.team, ...sharing.sharedWith]);
}

/** The run in which the id belongs, and how many of that run's ids are not after it. */
function placeOf(id: string, runs: string[][]): [number, number] {
  const at = Math.max(0, countWhile(runs, (run) => run.length > 0 && run[0]! <= id) - 1);
  return [at, countWhile(runs[at]!, (other) => other <= id)];
}

function countWhile<T>(sorted: T[], holds: (item: T) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(sorted[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}
