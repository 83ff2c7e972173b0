import type { Config } from '@hermes/config';
import type { McpService } from '@hermes/proto';
import type { Service } from '@hermes/rpc';
import type { PackageLoader } from '@hermes/tiers';
import { required } from '../executor.js';
import { checkTeam } from '../isolation.js';
import type { ToolServers } from './tool-servers.js';

export function createMcpService(
  config: Config,
  servers: ToolServers,
  loader: PackageLoader,
): Service<typeof McpService> {
  return {
    async listTools({ known, wait }) {
      await (wait ? servers.discover() : servers.recalled);
      const changed = servers.all
        .map((server) => server.known.list)
        .filter(({ server, revision, listedAt }) => {
          const held = known.find((list) => list.server === server);
          return listedAt > 0 && (!held || (held.revision !== revision && held.listedAt <= listedAt));
        });
      return { servers: [...servers.byName.keys()], changed };
    },

    async checkServers() {
      await servers.recalled;
      await Promise.all(servers.all.map((server) => servers.check(server)));
      return {
        servers: servers.all.map(({ name, known, settings, protocol, problem }) => ({
          ...{ name, protocol, error: problem },
          tools: known.list.skills.length,
          trusted: settings.trusted,
        })),
      };
    },

    async readFiles({ skill, path }, { caller }) {
      checkTeam(config, caller);
      const ref = required(skill);
      const { pkg } = await loader.load(ref);
      const files = pkg.files.map(async (file) => ({
        ...file,
        content: file.path === path ? await loader.read(ref, file) : undefined,
      }));
      return { files: await Promise.all(files) };
    },
  };
}
