import { HermesError } from '@hermes/errors';
import type { KeyStore } from '@hermes/keys';
import type { KeyService } from '@hermes/proto';
import { requireRole, type Service } from '@hermes/rpc';
import { checkTeam } from '@hermes/skill-store';

const NAME = /^[^\p{Cc}]{1,200}$/u;

export function createKeyService(keys: KeyStore): Service<typeof KeyService> {
  return {
    async createKey({ caller: holder }, { caller }) {
      requireRole(caller, 'admin', 'create keys');
      if (!holder || ![holder.user, ...holder.roles].every((name) => NAME.test(name))) {
        throw new HermesError('invalid_request', 'A user and each role need a name of 1 to 200 characters.');
      }
      checkTeam(holder.team);
      return keys.create(holder, caller);
    },
    async listKeys(_request, { caller }) {
      requireRole(caller, 'admin', 'list keys');
      return { keys: await keys.list() };
    },
    async revokeKey({ id }, { caller }) {
      requireRole(caller, 'admin', 'revoke keys');
      if (!(await keys.revoke(id)))
        throw new HermesError('not_found', 'No key has that id. "hsr keys list" shows the ids.');
      return {};
    },
  };
}
