import type { Metrics } from '@hermes/metrics';

const MOST_NAMED = 200;
const IDLE_MS = 3600_000;

/** Counts calls by skill with a bounded number of series. A skill keeps its name for as long as it is in use. */
export class SkillLabels {
  /** When each was last called, longest ago first. */
  private readonly named = new Map<string, number>();

  constructor(private readonly metrics: Pick<Metrics, 'add' | 'remove'>) {}

  /** `id` is undefined for a skill that must not be named. */
  count(id: string | undefined, outcome: 'ok' | 'failed', now = Date.now()): void {
    const skill = id === undefined ? '(private)' : this.admit(id, now) ? id : '(other)';
    this.metrics.add('calls_by_skill_total', { skill, outcome });
  }

  private admit(id: string, now: number): boolean {
    if (!this.named.delete(id) && this.named.size >= MOST_NAMED) {
      const [skill, calledAt] = this.named.entries().next().value as [string, number];
      if (now - calledAt < IDLE_MS) return false;
      this.named.delete(skill);
      for (const outcome of ['ok', 'failed']) this.metrics.remove('calls_by_skill_total', { skill, outcome });
    }
    this.named.set(id, now);
    return true;
  }
}
