import { randomUUID } from 'node:crypto';
import type { ModelReply } from '@hermes/model';

interface Fragment {
  index?: number | null;
  function?: { name?: string | null };
}

interface Said {
  role?: string;
  tool_calls?: Fragment[] | null;
}

interface Choice {
  index?: number;
  delta?: Said;
  message?: Said;
  finish_reason?: string | null;
}

/** A chunk or a whole completion, as far as it is read here. All else in it passes through. */
export interface Piece {
  id?: string;
  created?: number;
  choices?: Choice[];
  usage?: object | null;
}

/** Makes one reply, in which no search shows, of the model calls that a request took. */
export class ClientReply {
  private id: string | undefined;
  private readonly begun = new Set<number>();
  private earlierUsage: object | undefined;
  private usage: object | undefined;
  private hiddenIndexes: number[] = [];
  private hiding = false;
  private shownCall = false;

  constructor(private readonly searchName: string | undefined) {}

  /** The model has only searched so far, so another call will follow this one. */
  get onlySearched(): boolean {
    return this.hiddenIndexes.length > 0 && !this.shownCall;
  }

  nextCall(): void {
    this.earlierUsage = sum(this.earlierUsage, this.usage) as object | undefined;
    this.usage = undefined;
    this.hiddenIndexes = [];
    this.hiding = false;
  }

  /** A piece as the client may see it. It changes the one given. */
  take(piece: Piece): Piece | undefined {
    const [choice] = piece.choices ?? [];
    const said = choice?.delta ?? choice?.message;
    if (said?.tool_calls) {
      said.tool_calls = said.tool_calls.flatMap((fragment) => this.shown(fragment));
      if (said.tool_calls.length === 0) delete said.tool_calls;
    }
    // Clients need the role exactly once, and one id throughout.
    if (choice?.delta) choice.delta.role = this.begun.has(choice.index ?? 0) ? undefined : 'assistant';
    if (choice?.delta) this.begun.add(choice.index ?? 0);
    piece.id = this.id ??= piece.id || `chatcmpl-${randomUUID()}`;
    piece.created ??= Math.floor(Date.now() / 1000);
    this.usage = piece.usage ?? this.usage;
    if (piece.usage) piece.usage = this.onlySearched ? null : (sum(this.earlierUsage, piece.usage) as object);
    if (!this.onlySearched) return piece;
    if (choice) choice.finish_reason = null;
    return choice && piece;
  }

  /** For a client that wants no stream, from a server that sent one regardless. */
  completionOf(last: Piece, { text, toolCalls, providerFields, cutOff }: ModelReply): object {
    const calls = toolCalls
      .filter(({ name }) => name !== this.searchName)
      .map(({ id, name, arguments: args, providerFields: fields }) => ({
        ...fields,
        id,
        type: 'function',
        function: { name, arguments: args },
      }));
    const called = calls.length > 0;
    const message = { ...providerFields, role: 'assistant', content: called ? text || null : text };
    return {
      ...last,
      object: 'chat.completion',
      choices: [
        {
          index: 0,
          message: called ? { ...message, tool_calls: calls } : message,
          finish_reason: cutOff ? 'length' : called ? 'tool_calls' : 'stop',
        },
      ],
      usage: sum(this.earlierUsage, this.usage),
    };
  }

  /** Only a call's first fragment has its name. The rest follow by index, or else in order. */
  private shown(fragment: Fragment): Fragment[] {
    const { index, function: called } = fragment;
    const indexed = typeof index === 'number';
    if (called?.name) {
      this.hiding = called.name === this.searchName;
      this.hiddenIndexes = this.hiddenIndexes.filter((hidden) => hidden !== index);
      if (this.hiding) this.hiddenIndexes.push(index ?? Infinity);
    }
    if (indexed ? this.hiddenIndexes.includes(index) : this.hiding) return [];
    this.shownCall = true;
    if (!indexed) return [fragment];
    return [{ ...fragment, index: index - this.hiddenIndexes.filter((hidden) => hidden < index).length }];
  }
}

export function isWhole(piece: Piece): boolean {
  return piece.choices?.[0]?.message !== undefined;
}

/** A client that wants a stream gets one, even from a server that would send none. */
export function asChunk(piece: Piece): Piece & { object: string } {
  const choices = piece.choices?.map(({ message, ...choice }) =>
    message
      ? {
          ...choice,
          delta: { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) },
        }
      : choice,
  );
  return { ...piece, object: 'chat.completion.chunk', choices };
}

/** Adds two reports of usage, whatever counts the provider has in them. */
function sum(a: unknown, b: unknown): unknown {
  if (typeof a === 'number' && typeof b === 'number') return a + b;
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return b ?? a;
  const [left, right] = [a, b] as [Record<string, unknown>, Record<string, unknown>];
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, sum(left[key], right[key])]));
}
