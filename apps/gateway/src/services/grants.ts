import { create } from '@bufbuild/protobuf';
import { auditOf } from '@hermes/audit';
import { HermesError } from '@hermes/errors';
import { grantFlags, grantsOf, isPrivateHost, mergeGrants } from '@hermes/grants';
import type { Platform } from '@hermes/platform';
import { CatalogService, GrantSchema, type Grant, type GrantService, type Skill } from '@hermes/proto';
import { createClient, requireRole, type Service } from '@hermes/rpc';
import { NEED_FORMS, NEED_NAMES } from '@hermes/skill-format';

export function createGrantService(platform: Platform): Service<typeof GrantService> {
  const catalog = createClient(CatalogService, platform.peers);
  const grants = grantsOf(platform);
  return {
    async addGrant({ skillId, grant: asked, dryRun }, call) {
      requireRole(call.caller, 'admin', 'grant a skill hosts, secrets or packages');
      // A team's skills are in no other team's catalog, an admin's included.
      const caller = { ...call.caller, team: /^([^/]+)\//.exec(skillId)?.[1] ?? call.caller.team };
      const skill = (await catalog.getSkill({ id: skillId }, { ...call, caller })).skill as Skill;
      const withheldHosts = asked
        ? []
        : skill.hosts.filter((host) => isPrivateHost(host) || /^\*(:|$)/.test(host));
      const more = asked ? checked(asked) : declaredBy(skill, withheldHosts);
      const flags = grantFlags(more);
      if (!flags && withheldHosts.length === 0) {
        throw new HermesError(
          'invalid_request',
          `${skill.id} declares no hosts, secrets or packages. Name what it needs with --host, --secret, --pip or --npm.`,
        );
      }
      if (dryRun || !flags) return { grant: mergeGrants(await grants.of(skill), more), withheldHosts };
      await auditOf(platform).record(call.caller, 'grant', skill.id, { action: 'add', granted: flags });
      return { grant: await grants.add(skill, more, call.caller.user), withheldHosts };
    },
    async revokeGrant({ skillId }, { caller }) {
      requireRole(caller, 'admin', 'revoke a grant');
      await auditOf(platform).record(caller, 'grant', skillId, { action: 'revoke' });
      // As in a grant, a bare name that no local skill has is one of the caller's team.
      if ((await grants.revoke(skillId)) || (await grants.revoke(`${caller.team}/${skillId}`))) return {};
      throw new HermesError('not_found', `${skillId} has no grant. "hsr skills grants" lists those that do.`);
    },
    async listGrants(_request, { caller }) {
      requireRole(caller, 'admin', 'list grants');
      return { grants: await grants.list() };
    },
  };
}

function declaredBy({ hosts, secrets, packages }: Skill, withheld: string[]): Grant {
  const declaredPackages = packages !== undefined;
  return create(GrantSchema, {
    hosts: hosts.filter((host) => !withheld.includes(host)),
    secrets,
    declaredPackages,
  });
}

function checked({ hosts, secrets, declaredPackages, packages }: Grant): Grant {
  const all = (kind: keyof typeof NEED_FORMS, texts: string[] = []): string[] =>
    texts.map((text) => {
      const form = NEED_FORMS[kind](text);
      if (form) return form;
      // What was given in place of a secret's name may be its value.
      const given = kind === 'secret' ? 'That' : JSON.stringify(text);
      throw new HermesError('invalid_request', `${given} is not ${NEED_NAMES[kind]}.`);
    });
  return create(GrantSchema, {
    hosts: all('host', hosts),
    secrets: all('secret', secrets),
    declaredPackages,
    packages: { pip: all('pip', packages?.pip), npm: all('npm', packages?.npm) },
  });
}
