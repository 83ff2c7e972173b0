import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import type { APIError } from 'openai';
import type { Dispatcher } from 'undici';
import type { Chunk } from './reply-builder.js';

/** Past this many unread chunks, the server is made to wait. */
const MOST_UNREAD = 256;

type Controller = Dispatcher.DispatchController;
type HeaderValues = Record<string, string | string[] | undefined>;

/** One call's reply as it arrives: a stream of chunks, one whole completion, or a refusal. */
export class Reply implements Dispatcher.DispatchHandler {
  /** The server has taken the call. */
  accepted = false;
  /** It has sent [DONE]. Some servers give no other sign that the reply is whole. */
  closed = false;
  private status = 0;
  private headers: HeaderValues = {};
  private controller: Controller | undefined;
  private readonly decoder = new StringDecoder();
  /** Absent unless the reply is streamed. */
  private parser: EventSourceParser | undefined;
  private text = '';
  private readonly unread: string[] = [];
  private end: { error?: Error } | undefined;
  private wake = (): void => {};

  constructor(private readonly errors: typeof APIError) {}

  /** Undefined at the end. What came before a failure is read before the failure is thrown. */
  async next(): Promise<Chunk | undefined> {
    while (this.unread.length === 0 && !this.end) {
      this.controller?.resume();
      if (this.unread.length === 0 && !this.end) await new Promise<void>((resolve) => (this.wake = resolve));
    }
    const json = this.unread.shift();
    if (json !== undefined) return chunkOf(json);
    if (this.end?.error) throw this.end.error;
    return undefined;
  }

  /** Does nothing to a reply that is over. */
  hangUp(why = 'the call was given up'): void {
    if (this.end) return;
    const error = new Error(why);
    this.finish(error);
    this.controller?.abort(error);
  }

  onRequestStart(controller: Controller): void {
    this.controller = controller;
    if (this.end?.error) controller.abort(this.end.error);
  }

  onResponseStart(_: Controller, status: number, headers: HeaderValues): void {
    if (status < 200) return;
    [this.status, this.headers, this.accepted] = [status, headers, status < 300];
    if (!this.accepted || headers['content-type']?.includes('application/json')) return;
    this.parser = createParser({
      onEvent: ({ data }) => {
        this.closed ||= data.startsWith('[DONE]');
        if (data && !this.closed) this.unread.push(data);
      },
    });
  }

  onResponseData(controller: Controller, bytes: Buffer): void {
    const text = this.decoder.write(bytes);
    if (this.parser) this.parser.feed(text);
    else this.text += text;
    if (this.unread.length > MOST_UNREAD) controller.pause();
    this.wake();
  }

  onResponseEnd(): void {
    // Some servers leave the last event open.
    if (this.parser) this.parser.feed('\n\n');
    else if (this.accepted) this.unread.push(this.text);
    this.finish(this.accepted ? undefined : this.refusal());
  }

  onResponseError(_: Controller, error: Error): void {
    this.finish(error);
  }

  private finish(error: Error | undefined): void {
    this.end ??= { error };
    this.wake();
  }

  private refusal(): Error {
    const headers = new Headers(Object.entries(this.headers).map(([name, value]) => [name, String(value)]));
    let body: object | undefined;
    try {
      body = JSON.parse(this.text) as object;
    } catch {
      // Then its text is the message.
    }
    return this.errors.generate(this.status, body, this.text, headers);
  }
}

function chunkOf(json: string): Chunk {
  const chunk = (JSON.parse(json) ?? {}) as Chunk & { error?: { message?: unknown; code?: unknown } };
  if (!chunk.error) return chunk;
  const { message, code } = chunk.error;
  throw Object.assign(new Error(typeof message === 'string' ? message : JSON.stringify(chunk.error)), {
    code,
  });
}
