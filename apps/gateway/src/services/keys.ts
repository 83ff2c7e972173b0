import { create } from '@bufbuild/protobuf';
import { auditOf } from '@hermes/audit';
import { HermesError } from '@hermes/errors';
import { keysOf } from '@hermes/keys';
import type { Platform } from '@hermes/platform';
import { CallerSchema, type KeyService } from '@hermes/proto';
import { requireRole, type Service } from '@hermes/rpc';
import { checkTeam } from '@hermes/skill-store';
import { knownKeysOf } from '../identity/known-keys.js';
import { isName } from '../identity/names.js';

export function createKeyService(platform: Platform): Service<typeof KeyService> {
  const [keys, known, audit] = [keysOf(platform), knownKeysOf(platform), auditOf(platform)];
  return {
    async createKey({ caller: wanted = create(CallerSchema) }, { caller }) {
      requireRole(caller, 'admin', 'create keys');
      const { team, user, roles, shared, allowedSkills, requestsPerMinute, tokensPerDay } = wanted;
      if (![user, ...roles].every(isName))
        throw new HermesError('invalid_request', 'A user and each role need a name of 1 to 200 characters.');
      if (shared && roles.length > 0)
        throw new HermesError(
          'invalid_request',
          'A shared key can have no role, as all its users would have it.',
        );
      checkTeam(team);
      const limits = { requests_per_minute: requestsPerMinute, tokens_per_day: tokensPerDay };
      const rights = { roles, shared, allowed_skills: allowedSkills, ...limits };
      const { key, secret } = await keys.create({ ...wanted, keyId: '', traceId: '', batchId: '' }, caller);
      known.forget();
      // Its id is known only now. If it cannot be recorded, nobody ever learns its secret.
      await audit.record(caller, 'key', key.id, { change: 'create', holder: `${team}/${user}`, ...rights });
      return { key, secret };
    },
    async listKeys(_request, { caller }) {
      requireRole(caller, 'admin', 'list keys');
      return { keys: await keys.list() };
    },
    async revokeKey({ id }, { caller }) {
      requireRole(caller, 'admin', 'revoke keys');
      if (!(await keys.revoke(id)))
        throw new HermesError('not_found', 'No key has that id. "hsr keys list" shows the ids.');
      known.forget();
      // A leaked key must be stopped even while the record cannot be written.
      audit.note(caller, 'key', id, { change: 'revoke' });
      return {};
    },
  };
}
