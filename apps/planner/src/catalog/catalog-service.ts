import { refOf } from '@hermes/context';
import { HermesError } from '@hermes/errors';
import type { CatalogService, HistoryMessage } from '@hermes/proto';
import type { HistoryMessage as RouterMessage } from '@hermes/router';
import { requireRole, type Service } from '@hermes/rpc';
import type { Entry } from './catalog.js';
import { explainRoute } from '../routing/explain-route.js';
import type { Parts } from '../parts.js';
import { skillFileHandlers } from './skill-files.js';

const DEFAULT_LIMIT = 100;

export function createCatalogService(parts: Parts): Service<typeof CatalogService> {
  const { catalog, executor, refresh } = parts;
  return {
    ...skillFileHandlers(parts),

    async listSkills({ query, after, idContains, troubled, limit: wanted }, { caller }) {
      await refresh();
      const limit = wanted || DEFAULT_LIMIT;
      const skills: Entry[] = [];
      if (query.trim()) {
        const { ranked } = await catalog.route({ query, limit: limit + 1 }, caller);
        skills.push(...ranked.flatMap(({ id }) => catalog.find(id, caller) ?? []));
      } else {
        const part = idContains.toLowerCase();
        for (const entry of catalog.list(caller, after)) {
          if (troubled && !entry.unavailable && entry.skill.warnings.length === 0) continue;
          if (entry.skill.id.toLowerCase().includes(part) && skills.push(entry) > limit) break;
        }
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

    async completeIndex(_request, { signal }) {
      await refresh();
      await catalog.routing.prepare({ complete: true, signal });
      return {};
    },

    explainRoute: ({ query, id }, { caller }) => refresh().then(() => explainRoute(parts, query, id, caller)),

    async learn({ lessons, thisProcessOnly }, { caller }) {
      if (thisProcessOnly) requireRole(caller, 'admin', 'try lessons out');
      await refresh();
      // A file of past uses may well name skills that have gone since; feedback that does is a mistake.
      for (const { query, expected, rejected } of thisProcessOnly ? [] : lessons) {
        if (query.trim() === '') throw new HermesError('invalid_request', 'The request is empty.');
        for (const id of [...expected, ...rejected]) await catalog.require(id, caller);
      }
      const known = (ids: string[]): string[] =>
        ids.flatMap((id) => catalog.find(id, caller)?.skill.id ?? []);
      const { team, user } = caller;
      const records = lessons.map(({ query, expected, rejected }) => ({
        team,
        user,
        query,
        expected: known(expected),
        rejected: known(rejected),
      }));
      await catalog.routing.learn(records, { keep: !thisProcessOnly });
      return {};
    },

    async findLostExamples({ skill }, { caller }) {
      requireRole(caller, 'publisher', 'try a skill against the catalog');
      await refresh();
      if (!skill || parts.config.skill_runtime.skill_router.publish_guard === 'off') return {};
      // An admin may publish for another team, and it is that team's routing that changes.
      const team = caller.roles.includes('admin') ? skill.team : caller.team;
      const visible = catalog.visibleTo({ ...caller, team });
      // It may be in the catalog already, and must not be compared with itself.
      const others = (id: string): boolean => id !== skill.id && visible(id);
      const lost = await catalog.routing.router.examplesLostTo(skill, { team, visible: others });
      return {
        losses: lost.map(
          ({ id, example }) =>
            `${id} would lose its example request ${JSON.stringify(example)} to ${skill.id}.`,
        ),
      };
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
