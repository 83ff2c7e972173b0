import { create } from '@bufbuild/protobuf';
import { abridged } from '@hermes/context';
import {
  claimJob,
  expireFacts,
  lessonRequest,
  memoryOf,
  USER,
  type NewFact,
  type Owner,
  type Setback,
} from '@hermes/memory';
import { CallerSchema } from '@hermes/proto';
import type { Parts } from '../parts.js';
import { isSecret } from './allowed.js';
import { backgroundCall } from './side-call.js';

const EXPIRE_EVERY_MS = 3_600_000;
/** Each may cost a model call. The rest wait for the next run. */
const SETBACKS_A_RUN = 200;
const LESSON_CHARS = 400;
const TOPIC_CHARS = 90;

/** Runs those scheduled jobs that are due and that no other planner has claimed. */
export async function runDueJobs(parts: Parts, signal: AbortSignal): Promise<void> {
  const { expire_days: lifetimes, reflect_every_minutes: minutes } = parts.config.memory;
  const { db } = memoryOf(parts.platform);
  if (await claimJob(db, 'expire', EXPIRE_EVERY_MS)) await expireFacts(db, lifetimes);
  if (minutes > 0 && (await claimJob(db, 'reflect', minutes * 60_000))) await reflect(parts, signal);
}

/** Makes a lesson of each setback. Its topic is the request, so that a like request recalls it. */
async function reflect(parts: Parts, signal: AbortSignal): Promise<void> {
  const { reviews, store } = memoryOf(parts.platform);
  for (const { sessionId, setback, ...owner } of await reviews.waitingSetbacks(SETBACKS_A_RUN)) {
    const lesson: NewFact = {
      kind: 'lesson',
      subject: USER,
      topic: abridged(setback.request, TOPIC_CHARS),
      value: abridged(await lessonOf(parts, owner, setback, signal), LESSON_CHARS),
      source: 'reflected',
      sessionId,
      at: setback.at,
    };
    const taken = await reviews.takeSetback(owner, sessionId, setback);
    if (!taken || /^(?:NONE\b|$)/.test(lesson.value) || isSecret(parts, lesson)) continue;
    // One user's full memory must not hold up the others' lessons.
    await store
      .add(owner, [lesson])
      .catch((err: unknown) => parts.logger.warn({ err }, 'A lesson was not kept'));
  }
}

async function lessonOf(parts: Parts, owner: Owner, setback: Setback, signal: AbortSignal): Promise<string> {
  const { model, logger } = parts;
  const caller = create(CallerSchema, { ...owner, keyId: setback.keyId });
  signal.throwIfAborted();
  try {
    return model
      ? await backgroundCall(parts, model, lessonRequest(setback), { caller, signal })
      : setback.account;
  } catch (err) {
    signal.throwIfAborted();
    logger.debug({ err }, 'The model gave no lesson, so the plain account is kept');
    return setback.account;
  }
}
