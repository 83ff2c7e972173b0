import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { chainOf, digestOf, FIRST_PREV, FORMAT_VERSION, lineOf, type AuditRecord } from './chain.js';
import { readChain } from './read.js';

export interface Verdict {
  records: number;
  /** "SEQ:HASH" of the last good record. */
  head: string;
  /** The first thing that is wrong. Empty if nothing is. */
  problem: string;
}

type Link = Pick<AuditRecord, 'seq' | 'prev' | 'hash'>;

const LOOKED_UP_AT_ONCE = 200;

/** A line's place in the chain, unless it is no record or does not match its own hash. */
function linkOf(line: string): Link | undefined {
  let record: AuditRecord;
  try {
    record = JSON.parse(line) as AuditRecord;
    const end = `,"hash":"${record.hash}"}`;
    if (!line.endsWith(end) || digestOf(line.slice(0, -end.length)) !== record.hash) return undefined;
  } catch {
    return undefined;
  }
  if (record.version <= FORMAT_VERSION) return record;
  throw new HermesError(
    'corrupt',
    'The audit record was written by a newer release. Upgrade hsr to verify it.',
  );
}

/**
 * Checks every hash and link. A chain cannot show that its end was cut off or written anew, but a `head`
 * that was kept elsewhere does. With `partial` the lines may begin anywhere in the chain.
 */
export async function verifyLines(
  lines: AsyncIterable<string>,
  { head = '', partial = false } = {},
): Promise<Verdict> {
  if (head && !/^\d{1,15}:[0-9a-f]{64}$/.test(head))
    throw new HermesError('invalid_request', 'A head is "SEQ:HASH", as "hsr audit verify" prints it.');
  let last = { seq: 0, hash: FIRST_PREV };
  let records = 0;
  const headOf = ({ seq, hash }: typeof last): string => `${seq}:${hash}`;
  const verdict = (problem: string): Verdict => ({ records, head: headOf(last), problem });
  let headFound = !head || head === headOf(last);
  for await (const line of lines) {
    const link = linkOf(line);
    if (!link) return verdict(`The record after ${last.seq} was changed: it does not match its hash.`);
    if (partial && records === 0 && link.seq > 1) last = { seq: link.seq - 1, hash: link.prev };
    if (link.seq !== last.seq + 1) return verdict(`Record ${last.seq + 1} is missing.`);
    if (link.prev !== last.hash)
      return verdict(`Record ${link.seq} does not follow from record ${last.seq}.`);
    headFound ||= head === headOf(last) || head === headOf(link);
    last = link;
    records++;
  }
  if (headFound) return verdict('');
  const seq = parseInt(head);
  return verdict(
    seq > last.seq
      ? `The chain ends at record ${last.seq}, but it once reached ${seq}: its end was cut off.`
      : `Record ${seq} is not the one in the head that was given.`,
  );
}

/** Verifies the stored chain, and that it holds every line of `security.audit_log_path`. */
export async function verifyAudit(platform: Platform, head: string, signal?: AbortSignal): Promise<Verdict> {
  async function* lines(): AsyncGenerator<string> {
    for await (const page of readChain(platform)) {
      signal?.throwIfAborted();
      yield* page.map(lineOf);
    }
  }
  const verdict = await verifyLines(lines(), { head });
  return { ...verdict, problem: verdict.problem || (await compareCopy(platform)) };
}

/** The file has only what this machine wrote, and processes may append out of order. */
async function compareCopy(platform: Platform): Promise<string> {
  const path = platform.config.security.audit_log_path;
  if (!path || !existsSync(path)) return '';
  async function compare(links: Link[]): Promise<string> {
    if (links.length === 0) return '';
    const stored = await chainOf(platform).all<Link>(
      `SELECT hash FROM audit WHERE seq IN (${links.map(() => '?').join(', ')})`,
      ...links.map(({ seq }) => seq),
    );
    const hashes = new Set(stored.map(({ hash }) => hash));
    const lost = links.find(({ hash }) => !hashes.has(hash));
    return lost ? `Record ${lost.seq} of ${path} is not in the stored chain.` : '';
  }
  const file = await open(path);
  try {
    const links: Link[] = [];
    let number = 0;
    for await (const line of file.readLines()) {
      const link = linkOf(line);
      number++;
      if (!link) return `Line ${number} of ${path} was changed: it does not match its hash.`;
      const problem = links.push(link) === LOOKED_UP_AT_ONCE && (await compare(links.splice(0)));
      if (problem) return problem;
    }
    return await compare(links);
  } finally {
    await file.close();
  }
}
