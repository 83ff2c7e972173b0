import type { DescMethod } from '@bufbuild/protobuf';
import type { Pool } from '@hermes/grpc';
import type { Call } from '@hermes/rpc';

const PATIENCE_MS = 3000;

/** The responses of all the replicas that answer in time. One that is in several pools is asked once. */
export async function* askEveryReplica(
  pools: Pool[],
  method: DescMethod,
  request: Uint8Array,
  call: Call,
): AsyncGenerator<Uint8Array> {
  const replicas = new Map(
    pools.flatMap(({ serving }) => serving).map((replica) => [replica.target, replica]),
  );
  const deadline = Math.min(call.deadline ?? Infinity, Date.now() + PATIENCE_MS);
  const responses: Uint8Array[] = [];
  await Promise.allSettled(
    [...replicas.values()].map(async (replica) => {
      for await (const response of replica.call(method, request, { ...call, deadline }))
        responses.push(response);
    }),
  );
  yield* responses;
}
