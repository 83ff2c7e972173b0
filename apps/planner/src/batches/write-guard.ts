import { redactorOf } from '@hermes/audit';
import { batchDatabaseOf, recordWrites, type Claim } from '@hermes/batches';
import { HermesError, messageOf, toHermesError } from '@hermes/errors';
import { isRepeatable } from '@hermes/policy';
import type { ExecuteResponse } from '@hermes/proto';
import type { Parts } from '../parts.js';
import { isOutage } from './backoff.js';

/** After these, the skill may have done its work all the same. */
const NO_VERDICT = ['unavailable', 'timeout', 'cancelled', 'internal'];

/** Stands between one attempt at an item and the executors, so that every write is on record before it is sent. */
export class WriteGuard {
  /** The planner's parts, for the item to run with. */
  readonly parts: Parts;
  /** The writes that may have begun, in this attempt and before it. */
  writes: number;
  /** Those of this attempt that are known to have worked. */
  succeeded = 0;
  /** Why a write's outcome is unknown. From then on no other is sent, as it could be the same again. */
  doubt: string | undefined;
  /** By skill, the outage that its last call met. */
  private readonly outages = new Map<string, HermesError>();
  private recording: Promise<unknown> = Promise.resolve();

  constructor(
    parts: Parts,
    private readonly claim: Claim,
  ) {
    const { executor, catalog, model } = parts;
    this.writes = claim.writes;
    this.parts = {
      ...parts,
      model: model?.background,
      executor: {
        ...executor,
        readSkill: (request, call) => this.watch(request.skill?.id, executor.readSkill(request, call)),
        execute: (request, call) => {
          const skill = catalog.find(request.skill?.id ?? '', call.caller)?.skill;
          const send = (): Promise<ExecuteResponse> => executor.execute(request, call);
          return this.watch(request.skill?.id, skill && isRepeatable(skill) ? send() : this.write(send));
        },
      },
    };
  }

  /** A model answers around a skill that is away. If nothing has been written, it is better to begin again later. */
  throwIfSpoiled(): void {
    const [outage] = this.outages.values();
    if (outage && this.writes === 0)
      throw new HermesError('unavailable', redactorOf(this.parts.platform).text(outage.message));
  }

  private async watch<Response extends object>(id = '', sent: Promise<Response>): Promise<Response> {
    this.outages.delete(id);
    const response = await sent.catch((thrown: unknown) => {
      if (isOutage(toHermesError(thrown))) this.outages.set(id, toHermesError(thrown));
      throw thrown;
    });
    const { outcome } = response as Partial<ExecuteResponse>;
    if (outcome?.case === 'failure' && isOutage(outcome.value))
      this.outages.set(id, new HermesError('unavailable', outcome.value.message));
    return response;
  }

  /** What is known not to have begun is thrown as `overloaded`, which says so to all the code above. */
  private async write(send: () => Promise<ExecuteResponse>): Promise<ExecuteResponse> {
    if (this.doubt) throw new HermesError('forbidden', 'It was not run, as an earlier write is in doubt.');
    await this.record(++this.writes).catch((cause: unknown) => {
      this.writes--;
      throw new HermesError('overloaded', messageOf(cause), { cause });
    });
    const response = await send().catch(async (thrown: unknown) => {
      const { code, message } = toHermesError(thrown);
      if (NO_VERDICT.includes(code)) this.doubt = message;
      else await this.takeBack();
      throw thrown;
    });
    const failure = response.outcome.case === 'failure' ? response.outcome.value : undefined;
    if (!failure) this.succeeded++;
    else if (failure.notStarted || failure.code === 'overloaded') {
      await this.takeBack();
      if (isOutage(failure)) throw new HermesError('overloaded', failure.message);
    } else if (NO_VERDICT.includes(failure.code)) this.doubt = failure.message;
    return response;
  }

  /** If this is not recorded, the record errs towards "unknown" until the attempt's end corrects it. */
  private async takeBack(): Promise<void> {
    await this.record(--this.writes).catch(() => {});
  }

  /** In order, as a turn's calls may run side by side. */
  private record(writes: number): Promise<void> {
    const recorded = this.recording.then(async () => {
      if (!(await recordWrites(batchDatabaseOf(this.parts.platform), this.claim, writes)))
        throw new HermesError('unavailable', 'Another worker took the item.');
    });
    this.recording = recorded.catch(() => {});
    return recorded;
  }
}
