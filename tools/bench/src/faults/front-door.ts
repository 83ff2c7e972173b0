import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@hermes/errors';

const PATIENCE_MS = 120_000;

/** A load balancer: it deals requests out to the gateways in turn, and retries none by itself. */
export class FrontDoor {
  /** Taken out before a planned restart, as Kubernetes does. It learns nothing of a crash. */
  readonly withdrawn = new Set<string>();
  private sent = 0;

  constructor(
    private readonly urls: string[],
    private readonly key: string,
  ) {}

  async send(path: string, init: { body?: string; headers?: Record<string, string> } = {}): Promise<string> {
    const urls = this.urls.filter((url) => !this.withdrawn.has(url));
    const response = await fetch(`${urls[this.sent++ % urls.length]}${path}`, {
      method: init.body === undefined ? 'GET' : 'POST',
      body: init.body,
      headers: { authorization: `Bearer ${this.key}`, 'content-type': 'application/json', ...init.headers },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${response.status} ${text}`);
    return text;
  }

  /** Tries until it is answered. */
  async read(path: string): Promise<string> {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(200)) {
      try {
        return await this.send(path);
      } catch (cause) {
        if (Date.now() > deadline) throw new Error(`${path} is not answered: ${messageOf(cause)}`, { cause });
      }
    }
  }
}
