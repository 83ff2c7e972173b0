import { messageOf } from '@hermes/errors';
import { approvals, planner, sessions } from '../services.js';
import { Store } from '../store.js';
import { changesBy, newTurn, storedTurn, type Turn } from './turn.js';

const TURNS_AT_ONCE = 50;

interface State {
  /** Undefined until a stored session has been read. */
  turns?: Turn[];
  /** How many turns come before those. */
  earlier: number;
  /** The workspace. */
  files: string[];
  draft: string;
  attachments: File[];
}

/** It lives outside the page, so a turn goes on, and a draft stays, while its user looks at another. */
export class Conversation extends Store<State> {
  private controller = new AbortController();
  /** What the last turn has yet to upload. */
  private unsent: File[] = [];

  /** With no id it is a new one, which gets its id with its first message. */
  constructor(public sessionId = '') {
    super({ turns: sessionId ? undefined : [], earlier: 0, files: [], draft: '', attachments: [] });
  }

  change(changes: Partial<State>): void {
    this.set({ ...this.value, ...changes });
  }

  /** Reads the latest turns, unless it has them. */
  async open(): Promise<void> {
    if (this.value.turns) return;
    const id = this.sessionId;
    const { session, unfinished, files } = await sessions.getSession({ id, limit: 1 });
    const { turns, earlier } = await this.before(session?.turnCount ?? 0);
    if (unfinished) {
      const waiting = (await approvals.listApprovals({ limit: 1000 })).approvals;
      const approvalIds = waiting.filter(({ sessionId }) => sessionId === id).map((one) => one.id);
      turns.push({
        ...storedTurn(unfinished),
        approvalIds,
        state: approvalIds.length ? 'over' : 'unfinished',
      });
    }
    this.change({ turns, earlier, files: files.map(({ path }) => path) });
  }

  async showEarlier(): Promise<void> {
    const { turns, earlier } = await this.before(this.value.earlier);
    this.change({ turns: [...turns, ...(this.value.turns ?? [])], earlier });
  }

  send(text: string): void {
    const { turns = [], attachments } = this.value;
    // Not randomUUID, which a page served over plain HTTP does not have.
    this.sessionId ||= [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join('');
    this.unsent = [...attachments];
    const names = attachments.map(({ name }) => name);
    this.change({ turns: [...turns, newTurn(text, names)], draft: '', attachments: [] });
    current.set(this);
    void this.run(text);
  }

  /** The same request resumes a saved turn, and repeats no call that had finished. */
  retry(): void {
    void this.run(this.last.request);
  }

  /** An empty message has a paused turn look at its approvals again. */
  goOn(): void {
    void this.run('');
  }

  stop(): void {
    this.controller.abort();
  }

  private async run(text: string): Promise<void> {
    const { sessionId, unsent } = this;
    const { signal } = (this.controller = new AbortController());
    this.changeLast({ state: 'running', answer: '', approvalIds: [], error: undefined });
    try {
      // One at a time, as together they may be more than one message holds.
      for (let file; (file = unsent[0]); unsent.shift()) {
        const content = new Uint8Array(await file.arrayBuffer());
        await planner.putFile({ sessionId, path: file.name, content }, signal);
      }
      for await (const response of planner.runTurn({ sessionId, text, explain: true }, signal))
        this.changeLast(changesBy(response, this.last));
    } catch (error) {
      const steps = this.last.steps.map((step) =>
        step.state === 'running' ? { ...step, state: 'unknown' } : step,
      );
      this.changeLast(
        signal.aborted
          ? { steps, state: 'stopped' }
          : { steps, state: 'unfinished', error: messageOf(error) },
      );
    }
  }

  private async before(end: number): Promise<{ turns: Turn[]; earlier: number }> {
    const earlier = Math.max(0, end - TURNS_AT_ONCE);
    const turns: Turn[] = [];
    // A reply holds fewer turns than were asked for if they are very long.
    for (let more = true; more && earlier + turns.length < end;) {
      const offset = earlier + turns.length;
      const page = await sessions.getSession({ id: this.sessionId, offset, limit: end - offset });
      turns.push(...page.turns.map(storedTurn));
      more = page.hasMore;
    }
    return { turns, earlier };
  }

  private get last(): Turn {
    return this.value.turns?.at(-1) as Turn;
  }

  private changeLast(changes: Partial<Turn>): void {
    this.change({ turns: this.value.turns?.with(-1, { ...this.last, ...changes }) });
  }
}

export const current = new Store(new Conversation());

/** Those with a turn under way, which must be found again and not read anew. */
const running = new Map<string, Conversation>();

export function conversationOf(sessionId: string): Conversation {
  const left = current.value;
  if (left.sessionId === sessionId) return left;
  running.set(left.sessionId, left);
  for (const [id, { value }] of running) if (value.turns?.at(-1)?.state !== 'running') running.delete(id);
  current.set(running.get(sessionId) ?? new Conversation(sessionId));
  return current.value;
}
