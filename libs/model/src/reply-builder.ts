import { randomBytes } from 'node:crypto';
import { REASONING_FIELDS } from './compatibility.js';
import type { ModelReply } from './types.js';

interface CallFragment {
  index?: number | null;
  id?: string | null;
  type?: string;
  function?: { name?: string | null; arguments?: string | object | null };
}

interface Delta extends Record<string, unknown> {
  content?: string | { type?: string; text?: string }[] | null;
  refusal?: string | null;
  tool_calls?: CallFragment[] | null;
}

/** A streamed chunk, or the whole completion from a server that would not stream. */
export interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number } | null;
    prompt_cache_hit_tokens?: number;
  } | null;
}

type Call = ModelReply['toolCalls'][number] & { index: number | undefined };

/** Puts a reply together from chunks, however the provider cut it up. */
export class ReplyBuilder {
  private readonly reply: ModelReply = { text: '', toolCalls: [], providerFields: {}, cutOff: false };
  private readonly calls: Call[] = [];

  /** Returns the text that the chunk adds. */
  add({ choices, usage }: Chunk): string {
    if (usage?.prompt_tokens) {
      this.reply.usage = {
        promptTokens: usage.prompt_tokens,
        cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
        completionTokens: usage.completion_tokens ?? 0,
      };
    }
    const [choice] = choices ?? [];
    const delta = choice?.delta ?? choice?.message ?? {};
    this.reply.cutOff ||= choice?.finish_reason === 'length';
    for (const field of REASONING_FIELDS) accumulate(this.reply.providerFields, field, delta[field]);
    for (const fragment of delta.tool_calls ?? []) this.addFragment(fragment);
    const parts = Array.isArray(delta.content)
      ? delta.content.map((part) => (part.type === 'text' ? part.text : ''))
      : [delta.content];
    const text = [...parts, delta.refusal].join('');
    this.reply.text += text;
    return text;
  }

  build(): ModelReply {
    const ids = new Set<string>();
    const toolCalls = this.calls.map(({ id, name, arguments: args, providerFields }) => {
      // Nine letters and digits is the one form that every provider takes.
      const unique = id && !ids.has(id) ? id : randomBytes(5).toString('hex').slice(1);
      ids.add(unique);
      return { id: unique, name, arguments: args.trim() || '{}', providerFields };
    });
    return { ...this.reply, toolCalls };
  }

  private addFragment(fragment: CallFragment): void {
    const { index, id, function: fn, ...others } = fragment;
    let call = this.continuedBy(fragment);
    if (!call)
      this.calls.push(
        (call = { index: index ?? undefined, id: '', name: '', arguments: '', providerFields: {} }),
      );
    call.id ||= id ?? '';
    // Some send the name once, some in pieces, and some whole with every piece of the arguments.
    if (fn?.name && fn.name !== call.name) call.name += fn.name;
    const args = fn?.arguments ?? '';
    call.arguments += typeof args === 'string' ? args : JSON.stringify(args);
    for (const [field, value] of Object.entries(others))
      if (field !== 'type' && value) call.providerFields[field] = value;
  }

  /** The call that a fragment adds to. With no index to go by, a new id or a new name after whole arguments starts another. */
  private continuedBy({ index, id, function: fn }: CallFragment): Call | undefined {
    const inSlot = typeof index === 'number' ? this.calls.filter((call) => call.index === index) : this.calls;
    const call = (id ? inSlot.findLast((known) => known.id === id) : undefined) ?? inSlot.at(-1);
    if (!call || !fn?.name) return call;
    const another =
      (id && call.id && id !== call.id) || (call.name && isWhole(call.arguments) && fn.arguments);
    const bare =
      typeof index !== 'number' && !id && call.name && (isWhole(call.arguments) || call.arguments === '');
    return another || bare ? undefined : call;
  }
}

function accumulate(fields: Record<string, unknown>, name: string, value: unknown): void {
  const before = fields[name];
  if (typeof value === 'string') fields[name] = (typeof before === 'string' ? before : '') + value;
  else if (Array.isArray(value)) fields[name] = [before ?? [], value].flat();
  else if (value) fields[name] = value;
}

function isWhole(json: string): boolean {
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}
