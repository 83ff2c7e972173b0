import { inOrder } from '@hermes/plans';
import { Effect, type Ending, type SkillCall } from '@hermes/proto';
import { callsOf, isOver, type ActiveTurn, type Events, type TurnEvent } from '../turn/active-turn.js';
import { pause } from '../turn/pause.js';
import { prepareCall, type Wait } from './prepare-call.js';
import { performCall } from './skill-call.js';

type Settled = { call: SkillCall } & ({ end: TurnEvent | Wait } | { error: unknown });

/**
 * Takes calls to their ends, as many at once as may be, from whatever state they were saved in.
 * If some need the user, all that do not depend on them finish first, and then the turn pauses.
 */
export async function* runPlan(active: ActiveTurn, calls: SkillCall[]): Events<Ending | undefined> {
  const { parts, turn, signal } = active;
  const blockers = blockersOf(active, calls);
  const queue = calls.toSorted((a, b) => b.priority - a.priority);
  const running = new Map<SkillCall, Promise<Settled>>();
  const waiting = new Map<SkillCall, Wait>();
  const isReady = (call: SkillCall): boolean =>
    !isOver(call) &&
    !running.has(call) &&
    !waiting.has(call) &&
    (blockers.get(call) ?? []).every((other) => isOver(other) && !running.has(other));
  try {
    for (;;) {
      const call = running.size < parts.config.agent.max_parallel_calls ? queue.find(isReady) : undefined;
      if (call) {
        signal.throwIfAborted();
        const wait = await prepareCall(active, call);
        if (wait) waiting.set(call, wait);
        if (wait || isOver(call)) continue;
        const argumentsJson = call.writtenJson || call.argumentsJson;
        yield {
          case: 'callStarted',
          value: { skillId: call.skill?.id, argumentsJson, number: callsOf(turn).indexOf(call) + 1 },
        };
        running.set(
          call,
          performCall(active, call).then(
            (end) => ({ call, end }),
            (error: unknown) => ({ call, error }),
          ),
        );
      } else if (running.size > 0) {
        const settled = await Promise.race(running.values());
        running.delete(settled.call);
        if ('error' in settled) throw settled.error;
        if ('for' in settled.end) waiting.set(settled.call, settled.end);
        else yield settled.end;
      } else return waiting.size > 0 ? yield* pause(active, waiting) : undefined;
    }
  } finally {
    // No call may outlive the session's lock, and each that ends is worth recording.
    await Promise.all(running.values());
  }
}

/** For each call, those that must be over first: the ones that it names, and earlier ones that it could collide with. */
function blockersOf({ parts, caller }: ActiveTurn, calls: SkillCall[]): Map<SkillCall, SkillCall[]> {
  const ordered = inOrder(calls).map((call) => ({
    call,
    skill: parts.catalog.find(call.skill?.id ?? '', caller)?.skill,
  }));
  return new Map(
    ordered.map(({ call, skill }, i) => {
      const earlier = ordered.slice(0, i).filter(({ call: other, skill: its }) => {
        // Each call works on a copy of the workspace, so one of two changes to a file would be lost.
        const sharesFiles =
          skill?.workspace && its?.workspace && (skill.effect !== Effect.READ || its.effect !== Effect.READ);
        return call.after.includes(other.name) || sharesFiles || (skill?.state && skill.id === its?.id);
      });
      return [call, earlier.map((other) => other.call)];
    }),
  );
}
