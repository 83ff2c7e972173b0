import { fromBinary, toBinary, type DescMethod } from '@bufbuild/protobuf';
import { homeOf, type Pool } from '@hermes/grpc';
import { ExecutorService, type PrewarmCandidate, type SkillRef } from '@hermes/proto';
import type { Call } from '@hermes/rpc';

const { execute, readSkill, prewarm } = ExecutorService.method;

/** A version has one home, so each executor added holds skills that the others need not. So has an MCP server. */
function keyOf({ hash }: Pick<SkillRef, 'hash'> = { hash: '' }): string {
  return /^mcp:[^:]*/.exec(hash)?.[0] ?? hash;
}

export async function* callExecutor(
  pool: Pool,
  method: DescMethod,
  request: Uint8Array,
  call: Call,
): AsyncGenerator<Uint8Array, void, void> {
  if (method === prewarm) return yield await prewarmAtHome(pool, request, call);
  const ofSkill = [execute, readSkill].find((known) => known === method);
  yield* pool.call(method, request, call, ofSkill && keyOf(fromBinary(ofSkill.input, request).skill));
}

/** Each executor is told of the skills that would be sent to it. */
async function prewarmAtHome(pool: Pool, bytes: Uint8Array, call: Call): Promise<Uint8Array> {
  const request = fromBinary(prewarm.input, bytes);
  const byHome = new Map<unknown, PrewarmCandidate[]>();
  for (const candidate of request.candidates) {
    const home = homeOf(keyOf(candidate.skill), pool.serving);
    byHome.set(home, [...(byHome.get(home) ?? []), candidate]);
  }
  let response: Uint8Array = new Uint8Array();
  await Promise.all(
    [...byHome.values()].map(async (candidates) => {
      const share = toBinary(prewarm.input, { ...request, candidates });
      for await (response of pool.call(prewarm, share, call, keyOf(candidates[0]?.skill)));
    }),
  );
  return response;
}
