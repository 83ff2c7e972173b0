import type { ComponentChildren, VNode } from 'preact';
import { counted, percent } from '../format.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { Problem } from '../ui/states.js';
import { ApprovalCard } from './approval-card.js';
import type { Conversation } from './conversation.js';
import { Downloads } from './downloads.js';
import { StepMark } from './plan.js';
import { savingOf, type Turn } from './turn.js';

interface Props {
  turn: Turn;
  conversation: Conversation;
  isLast: boolean;
  inspected: boolean;
  onInspect: () => void;
  children: ComponentChildren;
}

export function TurnView({ turn, conversation, isLast, inspected, onInspect, children }: Props): VNode {
  const { request, attached, answer, steps, made, approvalIds, state, error } = turn;
  return (
    <article class="turn">
      <div class="request">
        {request && <p class="verbatim">{request}</p>}
        {attached.map((name) => (
          <span class="attached">
            <Icon name="attach" /> {name}
          </span>
        ))}
      </div>
      {turn.between?.map(
        ({ role, content }) =>
          content &&
          (role === 'user' ? (
            <p class="request verbatim">{content}</p>
          ) : (
            <p class="answer verbatim">{content}</p>
          )),
      )}
      {steps.length > 0 && (
        <ul class="row" aria-label="Skill calls">
          {steps.map((step) => (
            <li class="chip">
              <StepMark state={step.state} /> {step.intent?.action}
            </li>
          ))}
        </ul>
      )}
      <div class="answer" aria-live="polite" aria-busy={state === 'running'}>
        {/* A question about approval quotes arguments, which Markdown would alter. */}
        {answer &&
          (approvalIds.length > 0 ? <p class="verbatim">{answer}</p> : <Markdown text={answer} breaks />)}
        {state === 'running' && <span class="working" role="img" aria-label="Working" />}
      </div>
      {made.length > 0 && <Downloads sessionId={conversation.sessionId} paths={made} />}
      {isLast && approvalIds.length > 0 && (
        <ApprovalCard ids={approvalIds} goOn={() => conversation.goOn()} />
      )}
      {error && <Problem message={error} retry={isLast ? () => conversation.retry() : undefined} />}
      {state === 'stopped' && <p class="muted">Stopped.</p>}
      {state === 'unfinished' && isLast && !error && (
        <p class="row muted">
          This turn has not finished.
          <button class="button" onClick={() => conversation.retry()}>
            Resume
          </button>
        </p>
      )}
      <button class="inspect" aria-expanded={inspected} onClick={onInspect}>
        {summaryOf(turn)} <Icon name="right" />
      </button>
      {children}
    </article>
  );
}

function summaryOf(turn: Turn): string {
  const { usage } = turn;
  const saving = savingOf(turn) ?? 0;
  if (!usage) return 'Details';
  const sent = usage.modelCalls > 0 ? `${counted(usage.promptTokens, 'token')} sent` : 'No model call';
  return saving > 0 ? `${sent} · ${percent(saving)} saved` : sent;
}
