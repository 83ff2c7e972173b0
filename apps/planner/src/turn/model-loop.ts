import { create } from '@bufbuild/protobuf';
import { countTokens, promptTokens } from '@hermes/context';
import type { ChatRequest, Model, ModelReply } from '@hermes/model';
import { quotasOf } from '@hermes/policy';
import { Ending, StepSchema, UsageSchema, type Step, type Turn } from '@hermes/proto';
import { callsOf, say, type ActiveTurn, type Events } from './active-turn.js';
import { narrowAfter, nextRequest } from './model-request.js';
import { isStuck } from '../plan/repeats.js';
import { answerToolCalls } from './tool-calls.js';

const CALL_CUT_OFF =
  'Error: this call was cut off at model.max_tokens, and did not run. Send less in each call.';

/** The one loop. It works only from the saved turn, so it goes on the same after a pause or a crash. */
export async function* runModelLoop(active: ActiveTurn, model: Model): Events<Ending> {
  const { parts, session, turn, caller, scope } = active;
  const quotas = quotasOf(parts.platform);
  for (;;) {
    const paused = yield* answerToolCalls(active, turn.steps.at(-1)?.toolCalls ?? []);
    if (paused) return paused;
    if (turn.steps.length >= (scope?.maxSteps ?? parts.config.agent.max_steps)) return Ending.MAX_STEPS;
    if (isStuck(turn)) return callsOf(turn).at(-1)?.errorClass === 'rights' ? Ending.REFUSED : Ending.STUCK;

    const request = await nextRequest(active, model);
    // A call that ran has saved the turn as it ended, and its reply can be made again from that.
    if (turn.steps.at(-1)?.toolCalls.some(({ skillCall }) => !skillCall?.milliseconds)) await session.save();
    await quotas.checkTokens(caller);
    let reply: ModelReply;
    try {
      reply = yield* streamReply(active, model, request);
    } catch (error) {
      if (narrowAfter(active, request, error)) continue;
      throw error;
    }
    quotas.spendTokens(caller, addUsage(turn, request, reply));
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

/** Returns the tokens that the call took. */
function addUsage(turn: Turn, request: ChatRequest, reply: ModelReply): number {
  const usage = (turn.usage ??= create(UsageSchema));
  const written = (): string =>
    reply.text + reply.toolCalls.map((call) => call.name + call.arguments).join('');
  const prompt = reply.usage?.promptTokens ?? promptTokens(request);
  const completion = reply.usage?.completionTokens ?? countTokens(written());
  usage.modelCalls++;
  usage.promptTokens += prompt;
  usage.completionTokens += completion;
  usage.cachedTokens += reply.usage?.cachedTokens ?? 0;
  usage.skillTokens += turn.skillTokens;
  return prompt + completion;
}
