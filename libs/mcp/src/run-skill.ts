import { HermesError, toHermesError } from '@hermes/errors';
import { ApprovalService, CatalogService, PlannerService } from '@hermes/proto';
import { createClient, type CallOptions } from '@hermes/rpc';
import {
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  inputResponse,
  type CallToolResult,
  type ClientCapabilities,
  type InputRequiredResult,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { callOf, type Access } from './access.js';
import { resultOf } from './results.js';

/** A box to tick, as some clients accept a form without fields unseen. */
const FORM = {
  type: 'object' as const,
  properties: { approve: { type: 'boolean' as const, title: 'Run it' } },
  required: ['approve'],
};

/**
 * A model is asking, which approves nothing. A client that can ask its user gets a form, named by the approval's
 * id, and sends the call again with the answer. For any other, the model is told what a person must do.
 */
export async function runSkill(
  server: McpServer,
  access: Access,
  input: { skill: string; arguments?: Record<string, unknown> },
  context: ServerContext,
): Promise<CallToolResult | InputRequiredResult> {
  const call = callOf(access, context);
  const answered = await recordAnswer(access, context.mcpReq.inputResponses, call);
  try {
    const { sessionId, transport } = access;
    const request = { skillId: input.skill, argumentsJson: JSON.stringify(input.arguments ?? {}), sessionId };
    const ran = await createClient(PlannerService, transport).runSkill({ ...request, byModel: true }, call);
    return await resultOf(ran, access, call);
  } catch (thrown) {
    const { code, message, details } = toHermesError(thrown);
    if (code === 'invalid_arguments') {
      // The model may never have seen the schema.
      const { skill } = await createClient(CatalogService, access.transport).getSkill(
        { id: input.skill },
        call,
      );
      throw new HermesError(code, `${message} Nothing was run. Its schema: ${skill?.parametersJson || '{}'}`);
    }
    const id = details?.approval_id;
    if (code !== 'approval_required' || !id) throw thrown;
    if (!answered && takesForms(server, context)) return askFor(id, access, call);
    throw new HermesError(
      code,
      `Nothing was run: ${input.skill} needs a person's approval. Ask the user to run "hsr approvals approve ${id}", ` +
        'and do not run that yourself. Once they have, call run_skill again with the same arguments.',
    );
  }
}

/** A client says so with each request on 2026-07-28; before that only once, which HTTP without sessions forgets. */
function takesForms({ server }: McpServer, { mcpReq }: ServerContext): boolean {
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
  const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

async function askFor(id: string, { transport }: Access, call: CallOptions): Promise<InputRequiredResult> {
  const { approval } = await createClient(ApprovalService, transport).getApproval({ id }, call);
  const message = `Run ${approval?.skillId} with these arguments?\n${approval?.argumentsJson}`;
  return inputRequired({ inputRequests: { [id]: inputRequired.elicit({ message, requestedSchema: FORM }) } });
}

/** Whether the request carries the user's answer to a form. Throws if that answer is no. */
async function recordAnswer(
  { transport }: Access,
  responses: ServerContext['mcpReq']['inputResponses'],
  call: CallOptions,
): Promise<boolean> {
  const [id] = Object.keys(responses ?? {});
  if (id === undefined) return false;
  const answer = inputResponse(responses, id);
  // A form that was only dismissed leaves the approval waiting.
  if (answer.kind !== 'elicit' || answer.action === 'cancel') return true;
  const approve = answer.action === 'accept' && answer.content?.approve === true;
  await createClient(ApprovalService, transport).decide({ ids: [id], approve, via: 'mcp' }, call);
  if (approve) return true;
  throw new HermesError('forbidden', 'The user declined, so nothing was run. Do not try it again unasked.');
}
