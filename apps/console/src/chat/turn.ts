import type {
  PlanStep,
  RunTurnResponse,
  TranscriptMessage,
  TranscriptTurn,
  TurnExplanation,
  Usage,
} from '@hermes/proto';

/** A message and what came of it, whether it is streaming now or was read from a session. */
export interface Turn {
  request: string;
  attached: string[];
  /** In a stored turn, the questions that it paused on, and the replies. */
  between?: TranscriptMessage[];
  answer: string;
  steps: PlanStep[];
  /** "rule" or "model", if known. */
  plannedBy?: string;
  /** Run or read. */
  skillIds: string[];
  made: string[];
  approvalIds: string[];
  usage?: Usage;
  explanation?: TurnExplanation;
  state: 'running' | 'over' | 'stopped' | 'unfinished';
  error?: string;
}

export function newTurn(request: string, attached: string[]): Turn {
  return {
    request,
    attached,
    answer: '',
    steps: [],
    skillIds: [],
    made: [],
    approvalIds: [],
    state: 'running',
  };
}

export function storedTurn({ messages, attachedPaths, ...stored }: TranscriptTurn): Turn {
  const { steps, skillIds, usage, explanation } = stored;
  const [request, ...between] = messages.filter(({ role }) => role !== 'tool');
  const answer = between.pop()?.content ?? '';
  const turn = newTurn(request?.content ?? '', attachedPaths);
  return { ...turn, between, answer, steps, skillIds, usage, explanation, state: 'over' };
}

export function changesBy({ event }: RunTurnResponse, turn: Turn): Partial<Turn> {
  const changeStep = (number: number, changes: Partial<PlanStep>): Partial<Turn> => ({
    steps: turn.steps.map((step) => (step.number === number ? { ...step, ...changes } : step)),
  });
  switch (event.case) {
    case 'text':
      return { answer: turn.answer + event.value };
    case 'plan': {
      const { source, steps } = event.value;
      const earlier = turn.steps.filter(({ number }) => !steps.some((step) => step.number === number));
      return { plannedBy: source, steps: [...earlier, ...steps] };
    }
    case 'callStarted':
      return changeStep(event.value.number, { state: 'running' });
    case 'callFinished': {
      const { number, failure, tier, milliseconds } = event.value;
      const state = failure ? 'failed' : 'succeeded';
      return changeStep(number, { state, tier, milliseconds, summary: failure?.message ?? '' });
    }
    case 'finished': {
      const { steps, skillIds, approvalIds, usage, explanation, files } = event.value;
      const made = files.map(({ path }) => path);
      return { steps, skillIds, approvalIds, usage, explanation, made, state: 'over' };
    }
    default:
      return {};
  }
}

/** The share of tokens that was not sent, against a prompt with every skill in it. */
export function savingOf({ usage, explanation }: Turn): number | undefined {
  const everything = explanation?.tokensWithAllSkills;
  return everything ? 1 - (usage?.promptTokens ?? 0) / everything : undefined;
}
