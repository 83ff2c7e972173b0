import type { Platform } from '@hermes/platform';
import type { SearchAuditRequest } from '@hermes/proto';
import { auditOf } from './audit-log.js';
import { chainOf, type AuditRecord } from './chain.js';

const PAGE = 500;

/** The records after `after`, in order, a page at a time. */
export async function* readChain(platform: Platform, after = 0): AsyncGenerator<AuditRecord[]> {
  await auditOf(platform).flush();
  const db = chainOf(platform);
  for (let last = after; ;) {
    const page = await db.all<AuditRecord>(
      'SELECT * FROM audit WHERE seq > ? ORDER BY seq LIMIT ?',
      last,
      PAGE,
    );
    if (page.length > 0) yield page;
    if (page.length < PAGE) return;
    last = (page.at(-1) as AuditRecord).seq;
  }
}

/** Newest first. */
export async function searchChain(
  platform: Platform,
  filter: Partial<SearchAuditRequest> & { limit: number },
): Promise<AuditRecord[]> {
  await auditOf(platform).flush();
  const tests = Object.entries({
    'kind = ?': filter.kind,
    'team = ?': filter.team,
    '"user" = ?': filter.user,
    'subject = ?': filter.subject,
    'trace_id = ?': filter.traceId,
    'at >= ?': filter.since,
    'at < ?': filter.until,
    'seq < ?': filter.before,
    "lower(subject || ' ' || detail) LIKE lower(?) ESCAPE '!'":
      filter.text && `%${filter.text.replace(/[!%_]/g, '!$&')}%`,
  }).filter((test): test is [string, string | number] => Boolean(test[1]));
  const where = tests.map(([test]) => test).join(' AND ') || '1 = 1';
  return chainOf(platform).all<AuditRecord>(
    `SELECT * FROM audit WHERE ${where} ORDER BY seq DESC LIMIT ?`,
    ...tests.map(([, value]) => value),
    filter.limit,
  );
}
