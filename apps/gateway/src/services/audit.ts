import { lineOf, readChain, searchChain, verifyAudit } from '@hermes/audit';
import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { requireOnePerson } from '@hermes/policy';
import type { AuditService } from '@hermes/proto';
import { requireRole, type Service } from '@hermes/rpc';

const DEFAULT_LIMIT = 100;
const MAX_LIMIT = 1000;

export function createAuditService(platform: Platform): Service<typeof AuditService> {
  return {
    async searchAudit(request, { caller }) {
      requireOnePerson(caller, 'read their audit records');
      const { team, user, since, until } = request;
      if ((team && team !== caller.team) || (user && user !== caller.user))
        requireRole(caller, 'admin', "read others' audit records");
      const own = caller.roles.includes('admin') ? {} : { team: caller.team, user: caller.user };
      const limit = Math.min(request.limit || DEFAULT_LIMIT, MAX_LIMIT);
      const filter = { ...request, ...own, since: timeOf(since), until: timeOf(until), limit: limit + 1 };
      const found = await searchChain(platform, filter);
      return { lines: found.slice(0, limit).map(lineOf), hasMore: found.length > limit };
    },

    async *exportAudit({ after }, { caller, signal }) {
      requireRole(caller, 'admin', 'export the audit record');
      for await (const page of readChain(platform, after)) {
        signal.throwIfAborted();
        yield { lines: page.map(lineOf) };
      }
    },

    async verifyAudit({ head }, { caller, signal }) {
      requireRole(caller, 'admin', 'verify the audit record');
      return verifyAudit(platform, head, signal);
    },
  };
}

/** In the form of a record's `at`, with which it is compared as text. */
function timeOf(text: string): string {
  if (!text) return '';
  if (/^\d{4}-\d\d/.test(text) && !Number.isNaN(Date.parse(text))) return new Date(text).toISOString();
  throw new HermesError(
    'invalid_request',
    `"${text}" is not a time such as 2026-03-01 or 2026-03-01T09:00Z.`,
  );
}
