import { refOf } from '@hermes/context';
import type { CatalogService, HistoryMessage } from '@hermes/proto';
import type { HistoryMessage as RouterMessage } from '@hermes/router';
import type { Service } from '@hermes/rpc';
import type { Entry } from './catalog.js';
import type { Parts } from './parts.js';

const DEFAULT_LIMIT = 100;

export function createCatalogService(
  { catalog, executor }: Parts,
  refresh: () => Promise<void>,
): Service<typeof CatalogService> {
  return {
    async listSkills({ query, after, limit: wanted }, { caller }) {
      await refresh();
      const limit = wanted || DEFAULT_LIMIT;
      const skills: Entry[] = [];
      if (query.trim()) {
        const { ranked } = await catalog.route({ query, limit: limit + 1 }, caller);
        skills.push(...ranked.flatMap(({ id }) => catalog.find(id, caller) ?? []));
      } else {
        for (const entry of catalog.list(caller, after)) if (skills.push(entry) > limit) break;
      }
      return {
        skills: skills.slice(0, limit).map(({ skill, unavailable }) => ({ skill, unavailable })),
        hasMore: skills.length > limit,
        problems: after === '' && caller.roles.includes('admin') ? catalog.problems : [],
      };
    },

    async getSkill({ id }, call) {
      await refresh();
      const { skill, unavailable } = await catalog.require(id, call.caller);
      const body = skill.hasInstructions
        ? (await executor.readSkill({ skill: refOf(skill) }, call)).text
        : '';
      return { skill: { ...skill, body }, unavailable };
    },

    async route({ query, history, limit }, { caller }) {
      await refresh();
      return catalog.route({ query, history: history.map(forRouter), limit: limit || DEFAULT_LIMIT }, caller);
    },

    async measureCatalog(_request, { caller }) {
      const skills = [...catalog.offered(caller)];
      return { skills: skills.length, ...catalog.size.measure(skills) };
    },
  };
}

function forRouter({ role, content, skills }: HistoryMessage): RouterMessage {
  return { role: role === 'assistant' ? 'assistant' : 'user', content, skills };
}
