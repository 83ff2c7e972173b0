export interface ToolDefinition {
  type: 'function';
  function: { name: string; description: string; parameters: object };
}

/** OpenAI's shapes, open to the fields that other providers add. */
export type ChatMessage =
  | { role: 'system' | 'user'; content: string }
  | { role: 'tool'; tool_call_id: string; content: string }
  | {
      role: 'assistant';
      content: string | null;
      tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
    };

export interface ChatRequest {
  messages: ChatMessage[];
  /** Left out of a side call. */
  tools?: ToolDefinition[];
}

export interface ModelReply {
  text: string;
  toolCalls: { id: string; name: string; arguments: string; providerFields: Record<string, unknown> }[];
  /** To be sent back, unchanged, on the message that holds the calls. */
  providerFields: Record<string, unknown>;
  /** It stopped at max_tokens. */
  cutOff: boolean;
  usage?: { promptTokens: number; cachedTokens: number; completionTokens: number };
}

/** Calls wait for the shared limits, and throw `overloaded` if that takes too long. */
export interface Model {
  /** The most tokens that a prompt may take and still leave room for the reply. */
  readonly promptLimit: number;
  /** Whether the provider charges less for a repeated prefix. */
  readonly cachesPrefixes: boolean;
  /** Yields the reply's text as it comes, and returns the whole reply. */
  stream(request: ChatRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply>;
  /** Sends a client's own body, with only `model` changed. Yields each chunk as it is, or the one whole completion. */
  forward(body: Record<string, unknown>, signal: AbortSignal): AsyncGenerator<object>;
  /** The same model, for calls that no person waits for. They let the others go first. */
  readonly background: Model;
}
