import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';

/** Under the idle limits of common proxies. */
const HEARTBEAT_MS = 15_000;

/** Server-sent events. The response begins only with the first, so an early failure can still be a status. */
export class EventStream {
  begun = false;
  private readonly heartbeat = setInterval(() => this.write(': working\n\n'), HEARTBEAT_MS);

  constructor(private readonly reply: FastifyReply) {}

  send(event: object): void {
    this.write(`data: ${JSON.stringify(event)}\n\n`);
  }

  end(): void {
    clearInterval(this.heartbeat);
    if (this.begun) this.reply.raw.end('data: [DONE]\n\n');
  }

  private write(text: string): void {
    if (!this.begun) {
      this.reply.hijack().raw.writeHead(200, {
        ...(this.reply.getHeaders() as OutgoingHttpHeaders),
        'content-type': 'text/event-stream; charset=utf-8',
        'cache-control': 'no-cache',
        'x-accel-buffering': 'no',
      });
    }
    this.begun = true;
    this.reply.raw.write(text);
  }
}
