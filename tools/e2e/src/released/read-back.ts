// All that a runtime says of its stored data.
import { toJson } from '@bufbuild/protobuf';
import { clientsOf, type Runtime } from '@hermes/cli';
import { LOCAL_ADMIN } from '@hermes/gateway';
import * as proto from '@hermes/proto';
import { createClient } from '@hermes/rpc';

export const ADMIN_KEY = 'the-admin-of-the-samples';
/** With no batch worker, so that reading changes nothing. */
export const READING_ENV = {
  HERMES_ADMIN_KEY: ADMIN_KEY,
  HERMES_BATCH_CONCURRENCY: '0',
  HERMES_SERVER_PORT: '0',
  HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
};

const call = { caller: LOCAL_ADMIN };

/** These are worked out from a message's text, which a later release may do better. */
const withoutDerived = (key: string, value: unknown): unknown =>
  key === 'tokens' || key === 'importance' ? undefined : value;

/** The replies, by what was asked. Each is an object or text, so that a later release may add fields. */
export async function readBack({ transport }: Runtime, url: string): Promise<Record<string, unknown>> {
  const replies: Record<string, unknown> = {};
  const request = (path: string): Promise<Response> =>
    fetch(url + path, { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  async function get(path: string): Promise<{ data: { id: string }[] }> {
    const response = await request(path);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (replies[path] = JSON.parse(await response.text(), withoutDerived)) as never;
  }

  for (const { id } of (await get('/v1/sessions')).data)
    await get(`/v1/sessions/${encodeURIComponent(id)}/export`);
  for (const path of ['notes.txt', '.results/2-1.json'])
    replies[path] = await (await request(`/v1/sessions/trip/files/${path}`)).text();
  for (const { id } of (await get('/v1/batches')).data) {
    const lines = (await (await request(`/v1/batches/${id}/results`)).text()).trim().split('\n');
    replies[`results of ${id}`] = lines.map((line): unknown => JSON.parse(line));
  }
  for (const path of ['batches?schedules=true', 'memories', 'memories?forgotten=true', 'approvals'])
    await get(`/v1/${path}`);

  const { store, keys, planner } = clientsOf(transport);
  for (const { id } of (await store.listReleases({}, call)).releases)
    replies[id] = toJson(proto.ListVersionsResponseSchema, await store.listVersions({ id }, call));
  replies.keys = toJson(proto.ListKeysResponseSchema, await keys.listKeys({}, call));
  replies.usage = toJson(proto.GetUsageResponseSchema, await planner.getUsage({}, call));
  const grants = await createClient(proto.GrantService, transport).listGrants({}, call);
  replies.grants = toJson(proto.ListGrantsResponseSchema, grants);

  const audit = createClient(proto.AuditService, transport);
  const [turn = '{}'] = (await audit.searchAudit({ kind: 'intent', text: 'greet Ada' }, call)).lines;
  const { trace_id: traceId } = JSON.parse(turn) as { trace_id: string };
  const trace = await createClient(proto.StatsService, transport).getTrace({ traceId }, call);
  replies.trace = toJson(proto.GetTraceResponseSchema, trace);
  // The head's hash covers every record.
  replies.audit = toJson(proto.VerifyAuditResponseSchema, await audit.verifyAudit({}, call));
  return replies;
}
