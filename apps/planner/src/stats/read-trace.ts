import { setTimeout } from 'node:timers/promises';
import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import type { GetTraceRequest } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import { isTraceId } from '@hermes/telemetry';
import { BEHIND_MS, traceStoreOf, type KeptSegment, type StageRecord } from '@hermes/tracing';

const MOST_SEGMENTS = 100;
const MOST_PROMPTS = 30;

export async function readTrace(
  platform: Platform,
  request: GetTraceRequest,
  { caller, signal }: Call,
): Promise<{ stages: StageRecord[]; prompts: Record<string, string>; truncated: boolean }> {
  const traceId = request.traceId.toLowerCase();
  if (!isTraceId(traceId))
    throw new HermesError('invalid_request', 'A trace id is 32 hex digits, as in the header x-trace-id.');
  const store = traceStoreOf(platform);
  const owner = caller.roles.includes('admin') ? undefined : caller;
  const read = (): Promise<KeptSegment[]> => store.ofTrace(traceId, owner, MOST_SEGMENTS + 1);

  let segments = await read();
  // Other processes may not have written their parts yet.
  if (platform.config.database.url && Date.now() - (segments[0]?.at ?? Infinity) < 2 * BEHIND_MS) {
    await setTimeout(1.5 * BEHIND_MS, undefined, { signal });
    segments = await read();
  }
  if (segments.length === 0) {
    throw new HermesError(
      'not_found',
      `There is no trace ${traceId}. It may be under way, older than tracing.keep_days, or of a request that only read.`,
    );
  }
  return {
    stages: depthFirst(segments.slice(0, MOST_SEGMENTS).flatMap(({ stages }) => stages)),
    prompts: request.prompts ? await store.promptsOf(traceId, caller, MOST_PROMPTS) : {},
    truncated: segments.length > MOST_SEGMENTS,
  };
}

function depthFirst(stages: StageRecord[]): StageRecord[] {
  const ids = new Set(stages.map(({ id }) => id));
  const children = new Map<string, StageRecord[]>();
  for (const stage of stages.sort((a, b) => a.startedAt - b.startedAt)) {
    const parent = ids.has(stage.parentId) ? stage.parentId : '';
    children.set(parent, [...(children.get(parent) ?? []), stage]);
  }
  const under = (id: string): StageRecord[] => {
    const found = children.get(id) ?? [];
    children.delete(id);
    return found.flatMap((stage) => [stage, ...under(stage.id)]);
  };
  return under('');
}
