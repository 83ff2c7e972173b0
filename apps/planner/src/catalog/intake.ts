import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import type { Platform } from '@hermes/platform';
import type { ExecutorService, InspectResponse, Skill } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { Logger } from '@hermes/telemetry';
import { RUNTIME } from '../parts.js';
import { hasNeeds, NEEDS_PYTHON, programsOf, unmetRequirement } from './availability.js';
import type { Catalog, Offer } from './catalog.js';

export interface IntakeOptions {
  platform: Platform;
  executor: Client<typeof ExecutorService>;
  logger: Logger;
}

const INSPECT_MS = 10_000;
const RETRY_MS = 500;
const NAMES_SHOWN = 5;
/** The longest that a change works before it lets requests go on. */
const SLICE_MS = 4;
const LARGE_CATALOG = 30_000;
const FILE_SKILL_FOLDERS = BUILT_IN_FILE_SKILLS.map((name) => join(STARTER_SKILLS_FOLDER, name));

/** Takes changes into a catalog: it gives each skill a free id, and asks an executor whether it can run. */
export class Intake {
  /** The ids that were made up, where two origins wanted the same. */
  private readonly renamed = new Set<string>();
  private retry: NodeJS.Timeout | undefined;
  private closed = false;
  private large = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly options: IntakeOptions,
  ) {}

  /** A large change is taken in slices, but each skill in one step: no request finds one missing between versions. */
  async apply(origin: string, put: Offer[], removed: string[]): Promise<void> {
    const machine = await this.inspect(put);
    const staying = new Set(put.map(({ skill }) => skill.id));
    await this.inSlices(removed, (id) => staying.has(id) || this.remove(id, origin));
    await this.offer(put, machine, (offer) => this.named(offer));
    if (this.large || this.catalog.count < LARGE_CATALOG || !this.options.platform.stays) return;
    this.large = true;
    // V8 lets a heap grow to four times what is live before it collects, and here what is live is large.
    setFlagsFromString('--heap-growing-percent=20');
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.retry);
  }

  private remove(id: string, origin: string): void {
    if (this.renamed.delete(`${id}~${origin}`)) this.catalog.remove(`${id}~${origin}`);
    else if (this.catalog.originOf(id) === origin) this.catalog.remove(id);
  }

  private named(offer: Offer): Offer {
    const { skill, origin } = offer;
    const id = `${skill.id}~${origin}`;
    if (this.renamed.delete(id)) this.catalog.remove(id);
    if ((this.catalog.originOf(skill.id) ?? origin) === origin) return offer;
    this.renamed.add(id);
    return { ...offer, skill: { ...skill, id } };
  }

  /** `settle` gives each offer as it is to be put at that moment, or nothing if it is not. */
  private async offer(
    offers: Offer[],
    machine: InspectResponse | undefined,
    settle: (offer: Offer) => Offer | undefined,
  ): Promise<void> {
    const withoutPython: string[] = [];
    await this.inSlices(offers, (given) => {
      const offer = settle(given);
      if (!offer) return;
      const { skill } = offer;
      const unavailable = unmetRequirement(skill, machine);
      if (unavailable === NEEDS_PYTHON) withoutPython.push(skill.id);
      this.catalog.put({ ...offer, unavailable });
      if (unavailable && !machine) this.catalog.uninspected.set(skill.id, offer);
      if (isFileSkill(skill)) this.catalog.fileSkills.add(skill.id);
    });
    this.retryLater();
    if (withoutPython.length > 0) {
      const names =
        withoutPython.sort().slice(0, NAMES_SHOWN).join(', ') +
        (withoutPython.length > NAMES_SHOWN ? ', …' : '');
      this.options.logger.warn(`Python 3.9 or later was not found, so these skills are hidden: ${names}`);
    }
  }

  private async inSlices<T>(items: T[], take: (item: T) => unknown): Promise<void> {
    let until = performance.now() + SLICE_MS;
    for (const item of items) {
      if (this.closed) return;
      take(item);
      if (performance.now() < until) continue;
      await setImmediate();
      until = performance.now() + SLICE_MS;
    }
  }

  /** Undefined if no executor answers, or none need be asked. */
  private async inspect(offers: Offer[]): Promise<InspectResponse | undefined> {
    const { executor, logger, platform } = this.options;
    if (!offers.some(({ skill }) => hasNeeds(skill))) return undefined;
    const programs = [...new Set(offers.flatMap(({ skill }) => programsOf(skill)))];
    const timeoutMs = platform.stays ? INSPECT_MS : undefined;
    return executor.inspect({ programs }, { caller: RUNTIME, timeoutMs }).catch((err: unknown) => {
      if (this.catalog.uninspected.size === 0)
        logger.warn({ err }, 'Skills that need a program wait for an executor');
      return undefined;
    });
  }

  /** Outside the queue of changes, so that no request waits for an executor that is away. */
  private retryLater(): void {
    if (this.retry || this.closed || this.catalog.uninspected.size === 0 || !this.options.platform.stays)
      return;
    const retry = async (): Promise<void> => {
      const asked = [...this.catalog.uninspected.values()];
      const machine = await this.inspect(asked);
      this.retry = undefined;
      await this.offer(machine ? asked : [], machine, (offer) =>
        this.catalog.uninspected.get(offer.skill.id) === offer ? offer : undefined,
      );
    };
    this.retry = setTimeout(() => void retry(), RETRY_MS).unref();
  }
}

export function isFileSkill(skill: Skill): boolean {
  return FILE_SKILL_FOLDERS.includes(dirname(skill.source));
}
