import { create } from '@bufbuild/protobuf';
import { countTokens, promptTokens } from '@hermes/context';
import type { ChatRequest, Model, ModelReply } from '@hermes/model';
import { Ending, StepSchema, UsageSchema, type Step, type Turn } from '@hermes/proto';
import { say, type ActiveTurn, type Events } from './active-turn.js';
import { nextRequest } from './model-request.js';
import { askApproval } from './pause.js';
import { prepareContext } from './prepare-context.js';
import { awaitsApproval, performCall, replyFor } from './skill-call.js';
import { takeToolCall } from './tool-calls.js';

const CALL_CUT_OFF =
  'Error: this call was cut off at model.max_tokens, and did not run. Send less in each call.';

/** The one loop. It works only from the saved turn, so it goes on the same after a pause or a crash. */
export async function* runModelLoop(active: ActiveTurn, model: Model): Events<Ending> {
  const { parts, session, turn } = active;
  if (turn.steps.length === 0) await prepareContext(active, model);
  for (;;) {
    for (const call of turn.steps.at(-1)?.toolCalls ?? []) {
      if (call.reply === undefined && !call.skillCall) yield* takeToolCall(active, call);
      if (call.reply !== undefined || !call.skillCall) continue;
      if (awaitsApproval(active, call.skillCall)) return yield* askApproval(turn, call.skillCall);
      call.reply = replyFor(parts, call.skillCall, yield* performCall(active, call.skillCall));
    }
    if (turn.steps.length >= parts.config.agent.max_steps) return Ending.MAX_STEPS;

    const request = await nextRequest(active, model);
    if (turn.steps.length > 0) await session.save();
    const reply = yield* streamReply(active, model, request);
    addUsage(turn, request, reply);
    const cutOffAgain = reply.cutOff && turn.steps.at(-1)?.toolCalls.at(-1)?.reply === CALL_CUT_OFF;
    if (reply.toolCalls.length > 0 && !cutOffAgain) turn.steps.push(stepOf(reply));
    else if (reply.cutOff) {
      yield say(turn, '(The answer was cut off at model.max_tokens.)');
      return Ending.CUT_OFF;
    } else {
      if (reply.text.trim() === '') yield say(turn, '(The model gave an empty answer.)');
      return Ending.ANSWERED;
    }
  }
}

async function* streamReply(
  { turn, signal }: ActiveTurn,
  model: Model,
  request: ChatRequest,
): Events<ModelReply> {
  const stream: AsyncIterator<string, ModelReply> = model.stream(request, signal);
  let begun = false;
  try {
    for (let next = await stream.next(); ; next = await stream.next()) {
      if (next.done) return next.value;
      if (begun) {
        turn.answer += next.value;
        yield { case: 'text', value: next.value };
      } else if (next.value.trim() !== '') {
        begun = true;
        yield say(turn, next.value.trimStart());
      }
    }
  } finally {
    await stream.return?.();
  }
}

function stepOf({ text, toolCalls, providerFields, cutOff }: ModelReply): Step {
  return create(StepSchema, {
    text,
    providerJson: JSON.stringify(providerFields),
    toolCalls: toolCalls.map((call) => ({
      id: call.id,
      name: call.name,
      argumentsJson: call.arguments,
      providerJson: JSON.stringify(call.providerFields),
      ...(cutOff && call === toolCalls.at(-1) && { argumentsJson: '{}', reply: CALL_CUT_OFF }),
    })),
  });
}

function addUsage(turn: Turn, request: ChatRequest, reply: ModelReply): void {
  const usage = (turn.usage ??= create(UsageSchema));
  const written = (): string =>
    reply.text + reply.toolCalls.map((call) => call.name + call.arguments).join('');
  usage.modelCalls++;
  usage.promptTokens += reply.usage?.promptTokens ?? promptTokens(request);
  usage.completionTokens += reply.usage?.completionTokens ?? countTokens(written());
  usage.cachedTokens += reply.usage?.cachedTokens ?? 0;
  usage.skillTokens += turn.skillTokens;
}
