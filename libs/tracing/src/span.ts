import { toHermesError } from '@hermes/errors';
import type { AppName, Stage } from '@hermes/proto';
import { currentTrace, inTrace, newSpanId, streamInTrace, type TraceContext } from '@hermes/telemetry';

/** Every stage, in the order of a turn. They are labels of a metric, so the list is closed. */
export const STAGES = [
  ...['request', 'turn', 'call', 'proxy', 'open_session', 'recall', 'route', 'compact', 'model'],
  ...['skill', 'execute', 'load', 'start_sandbox', 'explain', 'save_session', 'index'],
] as const;

export type StageName = (typeof STAGES)[number];
export type StageRecord = Omit<Stage, '$typeName' | '$unknown'>;
type Attributes = Record<string, string | number | undefined>;

const MOST_STAGES = 200;

/** The stages of a trace that one app went through in one go. They are kept together, once the first has ended. */
export interface Segment extends TraceContext {
  app: AppName;
  /** A segment that has none when it ends is not stored. */
  owner?: TraceContext['owner'];
  /** In the order that they ended, so the first to begin is last. */
  stages: StageRecord[];
  /** By the id of the stage. Absent unless prompts are kept. */
  prompts?: Map<string, string>;
}

export interface Recorder {
  onStage(stage: StageRecord): void;
  onSegment(segment: Segment): void;
}

/** A stage while it runs. */
export class Span implements TraceContext {
  readonly spanId = newSpanId();
  readonly traceId: string;
  readonly unsampled: boolean | undefined;
  private readonly began = performance.now();
  private readonly record: StageRecord;
  private readonly root: Span;
  private ended = false;

  constructor(
    name: StageName,
    readonly segment: Segment,
    private readonly recorder: Recorder,
    parent?: Span,
  ) {
    this.traceId = segment.traceId;
    this.unsampled = segment.unsampled;
    this.root = parent?.root ?? this;
    this.record = {
      id: this.spanId,
      parentId: (parent ?? segment).spanId ?? '',
      name,
      app: segment.app,
      // A process's own clock drifts from the wall's, so it only measures from the segment's start.
      startedAt: parent ? rounded(this.root.record.startedAt + this.began - this.root.began) : Date.now(),
      milliseconds: 0,
      error: '',
      attributes: {},
    };
  }

  get owner(): TraceContext['owner'] {
    return this.segment.owner;
  }

  child(name: StageName): Span {
    return new Span(name, this.segment, this.recorder, this);
  }

  /** For names and figures. What a user or a model wrote has no place here, as admins and collectors see these. */
  note(attributes: Attributes): this {
    for (const key in attributes) {
      const value = attributes[key];
      if (value === undefined || value === '') continue;
      this.record.attributes[key] = typeof value === 'number' ? String(rounded(value)) : value;
    }
    return this;
  }

  fail(code: string): void {
    this.record.error = code;
  }

  keepPrompt(prompt: object): void {
    if (!this.root.ended) this.segment.prompts?.set(this.spanId, JSON.stringify(prompt));
  }

  /** Takes in stages that have ended. Those of work that outlives its segment are left out. */
  adopt(stages: StageRecord[]): void {
    const kept = this.segment.stages;
    if (!this.root.ended) kept.push(...stages.slice(0, Math.max(0, MOST_STAGES - kept.length)));
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await inTrace(this, work);
    } catch (error) {
      this.fail(toHermesError(error).code);
      throw error;
    } finally {
      this.end();
    }
  }

  async *stream<Item, Result>(
    steps: AsyncGenerator<Item, Result>,
    onFailure?: (error: unknown) => void,
  ): AsyncGenerator<Item, Result> {
    try {
      return yield* streamInTrace(this, steps);
    } catch (error) {
      onFailure?.(error);
      this.fail(toHermesError(error).code);
      throw error;
    } finally {
      this.end();
    }
  }

  end(): void {
    this.ended = true;
    this.record.milliseconds = rounded(performance.now() - this.began);
    this.recorder.onStage(this.record);
    if (this !== this.root) return this.adopt([this.record]);
    this.segment.stages.push(this.record);
    this.recorder.onSegment(this.segment);
  }
}

export function currentSpan(): Span | undefined {
  const context = currentTrace();
  return context instanceof Span ? context : undefined;
}

/** Times `work` as a part of the stage that is running. Outside any, it only does the work. */
export function stage<T>(name: StageName, work: () => Promise<T>): Promise<T> {
  return currentSpan()?.child(name).run(work) ?? work();
}

function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}
