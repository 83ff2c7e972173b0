import { appendFile, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { HermesError, messageOf } from '@hermes/errors';
import { shared, type Platform } from '@hermes/platform';
import type { Caller } from '@hermes/proto';
import { appendToChain, chainOf, lineOf, type AuditEntry } from './chain.js';
import { redactorOf } from './redactor.js';

export type AuditKind =
  | ('intent' | 'plan' | 'call' | 'result' | 'decision' | 'approval')
  | ('publish' | 'release' | 'key' | 'grant' | 'trust' | 'policy')
  | ('batch' | 'session' | 'memory' | 'gap');

type Who = Pick<Caller, 'team' | 'user' | 'keyId' | 'traceId'>;

interface Queued {
  entry: AuditEntry;
  /** Set where someone waits for it. */
  settle?: (failure?: HermesError) => void;
}

const BATCH = 512;
const BEHIND_MS = 200;
const RETRY_MS = 1000;
const MAX_QUEUED_CHARS = 32 * 2 ** 20;
const MAX_VALUE_CHARS = 4096;
const MAX_DETAIL_CHARS = 32_768;
const RUNTIME: Who = { team: 'default', user: 'runtime', keyId: '', traceId: '' };

/** One process's writer. Whatever gathers while a write is under way goes into the next one. */
export class AuditLog {
  private queue: Queued[] = [];
  private queuedChars = 0;
  private dropped = 0;
  private failing = false;
  private closed = false;
  private writing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly platform: Platform) {}

  /** Resolves once it is stored, and throws `unavailable` if it cannot be. Await it before a side effect. */
  record(who: Who, kind: AuditKind, subject: string, detail: object = {}): Promise<void> {
    return new Promise((resolve, reject) => {
      const entry = this.entryOf(who, kind, subject, detail);
      this.enqueue({ entry, settle: (failure) => (failure ? reject(failure) : resolve()) });
      void this.flush();
    });
  }

  /** Written behind, and kept through an outage while there is room. For what changes nothing, or is already done. */
  note(who: Who, kind: AuditKind, subject: string, detail: object = {}): void {
    if (this.queuedChars > MAX_QUEUED_CHARS) this.dropped++;
    else this.enqueue({ entry: this.entryOf(who, kind, subject, detail) });
    if (this.queue.length >= BATCH && !this.failing) void this.flush();
    else this.flushLater();
  }

  /** Tries to write all that waits. It never throws. */
  async flush(): Promise<void> {
    do await (this.writing ??= this.write().finally(() => (this.writing = undefined)));
    while (this.queue.some(({ settle }) => settle || !this.failing));
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.flush();
    const lost = this.queue.length + this.dropped;
    if (lost > 0) this.platform.logger.error(`${lost} audit records could not be written, and are lost.`);
  }

  private flushLater(): void {
    if (!this.platform.stays || this.closed) return;
    const flush = (): void => void ((this.timer = undefined), this.flush());
    this.timer ??= setTimeout(flush, this.failing ? RETRY_MS : BEHIND_MS).unref();
  }

  private enqueue(queued: Queued): void {
    this.queue.push(queued);
    this.queuedChars += sizeOf(queued);
  }

  private async write(): Promise<void> {
    const batch = this.queue.splice(0, BATCH);
    if (batch.length === 0) return;
    const { dropped } = this;
    const gap = dropped > 0 ? [this.entryOf(RUNTIME, 'gap', '', { records_lost: dropped })] : [];
    let lines: string[];
    try {
      const records = await appendToChain(chainOf(this.platform), [
        ...batch.map(({ entry }) => entry),
        ...gap,
      ]);
      lines = records.map((record) => `${lineOf(record)}\n`);
    } catch (error) {
      // Whoever waits is refused and does nothing, so only the notes are kept.
      const all = [...batch, ...this.queue];
      const refused = all.filter(({ settle }) => settle);
      this.queue = all.filter(({ settle }) => !settle);
      this.finish(refused, error);
      return this.flushLater();
    }
    this.dropped -= dropped;
    this.finish(batch, await this.copy(lines).catch((error: unknown) => error));
  }

  private async copy(lines: string[]): Promise<void> {
    const path = this.platform.config.security.audit_log_path;
    if (!path) return;
    await mkdir(dirname(path), { recursive: true });
    await appendFile(path, lines.join(''), { mode: 0o600 });
  }

  private finish(done: Queued[], err: unknown): void {
    if (err && !this.failing) this.platform.logger.error({ err }, 'The audit record cannot be written');
    this.failing = err !== undefined;
    const why = redactorOf(this.platform).text(messageOf(err));
    const failure = this.failing
      ? new HermesError('unavailable', `Nothing was done, as the audit record cannot be written: ${why}`)
      : undefined;
    for (const queued of done) {
      this.queuedChars -= sizeOf(queued);
      queued.settle?.(failure);
    }
  }

  private entryOf(who: Who, kind: AuditKind, subject: string, detail: object): AuditEntry {
    const redactor = redactorOf(this.platform);
    // Secrets go before the cut, which could leave half of one.
    const clip = (text: string, limit: number): string =>
      text.length > limit ? `${text.slice(0, limit)}… (${text.length} characters)` : text;
    const whole = JSON.stringify(JSON.parse(redactor.json(JSON.stringify(detail))), (_key, value: unknown) =>
      typeof value === 'string' ? clip(value, MAX_VALUE_CHARS) : value,
    );
    return {
      at: new Date().toISOString(),
      kind,
      team: storable(who.team),
      user: storable(who.user),
      key_id: storable(who.keyId),
      trace_id: storable(who.traceId),
      subject: storable(clip(redactor.text(subject), 500)),
      detail:
        whole.length > MAX_DETAIL_CHARS ? JSON.stringify({ cut: clip(whole, MAX_DETAIL_CHARS / 2) }) : whole,
    };
  }
}

function sizeOf({ entry }: Queued): number {
  return entry.detail.length + entry.subject.length + 200;
}

/** A database would change a NUL or half a surrogate pair, and the hash would no longer match. */
function storable(text: string): string {
  return Buffer.from(text).toString().replaceAll('\0', '\ufffd');
}

export const auditOf = shared((platform) => new AuditLog(platform));
