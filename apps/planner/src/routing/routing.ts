import type { Config } from '@hermes/config';
import type { Vectors } from '@hermes/embeddings';
import { messageOf } from '@hermes/errors';
import type { EnrichService, ExecutorService, Skill } from '@hermes/proto';
import { Router, type LessonRecord, type LessonStore } from '@hermes/router';
import { untilAborted, type Client } from '@hermes/rpc';
import type { Logger } from '@hermes/telemetry';
import { RUNTIME } from '../parts.js';
import { writeExamples } from './examples.js';
import { LessonFollower } from './lessons.js';
import { embedWaiting } from './vectors.js';

export interface RoutingOptions {
  config: Config;
  /** Absent when routing goes by keywords alone. */
  vectors: Vectors | undefined;
  lessons: LessonStore;
  builder: Client<typeof EnrichService>;
  executor: Client<typeof ExecutorService>;
  /** The process will serve more than one request. */
  stays: boolean;
  logger: Logger;
}

const RETRY_MS = 60_000;
/** A one-shot command has no later turn to gain from vectors, so it gives them this long. */
const ONE_SHOT_PATIENCE_MS = 3000;
const ONE_SHOT_EMBEDDING_MS = 60_000;

/**
 * A planner's router, and all that reaches it late: vectors, lessons and model-written examples.
 * Keywords serve meanwhile. In a one-shot command nothing starts until something is routed.
 */
export class Routing {
  private readonly inner: Router;
  /** What a one-shot command has not needed to index so far. */
  private readonly unindexed = new Map<string, Skill>();
  private readonly closing = new AbortController();
  private readonly unembedded = new Map<string, Skill>();
  private readonly unwritten = new Map<string, Skill>();
  private readonly noticed = new Set<string>();
  private readonly lessons: LessonFollower;
  private readonly call = { caller: RUNTIME, signal: this.closing.signal };
  private due = false;
  private restUntil = 0;
  private embedding: Promise<void> | undefined;
  private writing: Promise<void> | undefined;

  constructor(private readonly options: RoutingOptions) {
    const { top_k: topK, threshold } = options.config.skill_runtime.skill_router;
    const onFailure = (error: unknown): void => this.noticeFailure(error);
    // A command's result must not depend on how busy the machine is. A server would rather answer by keywords.
    const timeoutMs = options.stays ? undefined : ONE_SHOT_EMBEDDING_MS;
    this.inner = new Router({
      topK,
      threshold,
      vectors: options.vectors && { ...options.vectors, onFailure, timeoutMs },
    });
    this.lessons = new LessonFollower({
      router: this.inner,
      store: options.lessons,
      stays: options.stays,
      remote: options.stays && options.config.database.url !== undefined,
      onLearned: () => (this.due = true),
      onFailure: (error) =>
        this.notice('lessons', `What routing has learned cannot be read: ${messageOf(error)}`),
    });
  }

  get router(): Router {
    for (const skill of this.unindexed.values()) this.inner.put(skill);
    if (this.unindexed.size > 0) this.unindexed.clear();
    return this.inner;
  }

  /** `light` is the same skill without its instructions, and is what may be kept. */
  put(skill: Skill, light: Skill): void {
    if (this.options.stays) this.inner.put(skill);
    else this.unindexed.set(skill.id, skill);
    if (this.options.vectors) this.unembedded.set(skill.id, light);
    if (this.options.config.skill_runtime.skill_router.write_examples) this.unwritten.set(skill.id, light);
    this.due = true;
    if (this.options.stays) queueMicrotask(() => this.catchUp());
  }

  remove(id: string): void {
    this.inner.remove(id);
    this.unindexed.delete(id);
    this.unembedded.delete(id);
    this.unwritten.delete(id);
  }

  /** A lesson that is not kept teaches only this process. */
  async learn(lessons: LessonRecord[], { keep }: { keep: boolean }): Promise<void> {
    if (keep) await this.lessons.add(lessons);
    else for (const lesson of lessons) this.inner.learn(lesson);
    this.due = true;
  }

  /** No turn waits for the database. With `atOnce`, this planner is taught before the lesson is stored. */
  learnInPassing(lesson: LessonRecord, options: { atOnce: boolean }): void {
    this.lessons
      .addInPassing(lesson, options)
      .catch((err: unknown) => this.options.logger.warn({ err }, 'A confirmed use was not recorded'));
    this.due = true;
  }

  /** Call before routing. With `complete` it waits for every vector that can be had. */
  async prepare({ complete = false, signal = this.closing.signal } = {}): Promise<void> {
    await this.lessons.catchUp({ complete });
    this.catchUp();
    const work = (): Promise<unknown> => Promise.all([this.embedding, this.writing]);
    if (complete) await untilAborted(work(), signal);
    else if (!this.options.stays)
      await untilAborted(work(), AbortSignal.timeout(ONE_SHOT_PATIENCE_MS)).catch(() => {});
    if (this.embedding && this.unembedded.size > 0) {
      const remedy = this.options.stays ? '' : ' "hsr route hello" waits for them, once.';
      this.notice('keywords', `Routing by keywords until the skills' vectors are ready.${remedy}`);
    }
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([this.embedding, this.writing, this.lessons.close()]);
  }

  private catchUp(): void {
    const { vectors, config } = this.options;
    if (!vectors && !config.skill_runtime.skill_router.write_examples) return;
    if (!this.due || performance.now() < this.restUntil || this.closing.signal.aborted) return;
    const failed = (report: (error: unknown) => void) => (error: unknown) => {
      this.due = true;
      this.restUntil = performance.now() + RETRY_MS;
      report(error);
    };
    this.embedding ??= this.embed()
      .catch(failed((error) => this.noticeFailure(error)))
      .finally(() => (this.embedding = undefined));
    this.writing ??= writeExamples(this.unwritten, { ...this.options, router: this.router }, this.call)
      .catch(
        failed((error) =>
          this.notice('examples', `No example requests are being written: ${messageOf(error)}`),
        ),
      )
      .finally(() => (this.writing = undefined));
  }

  private async embed(): Promise<void> {
    while (this.due) {
      this.due = false;
      await embedWaiting(this.unembedded, { ...this.options, router: this.router }, this.call);
    }
  }

  private noticeFailure(error: unknown): void {
    this.notice('failure', `Routing by keywords alone. ${messageOf(error)}`);
  }

  private notice(subject: string, text: string): void {
    if (!this.noticed.has(subject) && !this.closing.signal.aborted) this.options.logger.warn(text);
    this.noticed.add(subject);
  }
}
