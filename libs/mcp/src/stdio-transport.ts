import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';

/** The SDK's transport closes with its input, and drops the answers to a client that has only finished asking. */
export class PatientStdioTransport extends StdioServerTransport {
  private readonly unanswered = new Set<RequestId>();
  private cut: NodeJS.Timeout | undefined;

  constructor(private readonly options: { patienceMs: number; onClosed(): void }) {
    super();
  }

  override start(): Promise<void> {
    const deliver = this.onmessage;
    this.onmessage = (message) => {
      this.note(message);
      deliver?.(message);
    };
    return super.start();
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    try {
      await super.send(message);
    } finally {
      if (!('method' in message)) this.settle(message.id);
    }
  }

  override async close(): Promise<void> {
    this.cut ??= setTimeout(() => void this.closeNow(), this.options.patienceMs);
    if (this.unanswered.size === 0) await this.closeNow();
  }

  private note(message: JSONRPCMessage): void {
    if (!('method' in message)) return;
    if (message.method === 'notifications/cancelled') this.settle(message.params?.requestId);
    // A subscription is answered only when it ends.
    else if ('id' in message && message.method !== 'subscriptions/listen') this.unanswered.add(message.id);
  }

  private settle(id: unknown): void {
    if (this.unanswered.delete(id as RequestId) && this.cut) void this.close();
  }

  private async closeNow(): Promise<void> {
    clearTimeout(this.cut);
    await super.close();
    this.options.onClosed();
  }
}
