import { embedderOf } from '@hermes/embeddings';
import { messageOf } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { ExecutorService } from '@hermes/proto';
import { createClient, type CallOptions } from '@hermes/rpc';
import { warning, type Check } from './finding.js';

/** What a turn needs in this process: the embedder and a sandbox. */
export function agentChecks(platform: Platform, call: CallOptions): Check[] {
  const executor = createClient(ExecutorService, platform.peers);
  return [
    {
      name: 'embeddings',
      fix: 'Check skill_router.embeddings, or set skill_router.matching_algorithm to keyword.',
      async look(signal) {
        const embedder = embedderOf(platform);
        if (!embedder) return 'Off; routing goes by keywords.';
        const fix =
          'With no internet, set HF_ENDPOINT to a mirror, or skill_router.embeddings.model to a folder.';
        return embedder.embed(['hello'], { kind: 'query', signal }).then(
          () => embedder.model,
          (error: unknown) => warning(`Routing goes by keywords alone: ${messageOf(error)}`, fix),
        );
      },
    },
    {
      name: 'sandbox',
      fix: 'Check skills.default_runner.',
      async look(signal) {
        if (!platform.config.skills.sandbox)
          return warning('Off: every skill has your rights.', 'Remove skills.sandbox: false.');
        const { runner, probes, isolationProblem } = await executor.inspect({}, { ...call, signal });
        const tried = probes.map((probe) => `${probe.runner}: ${probe.problem || 'works'}`).join('; ');
        if (!isolationProblem) return tried || runner;
        const fix =
          process.platform === 'linux' && platform.config.skills.default_runner !== 'docker'
            ? 'Install bubblewrap, and allow user namespaces.'
            : 'Install Docker or Podman and set skills.container.image. On Windows, use WSL 2.';
        return warning(`Only starter and trusted skills can run (${tried || isolationProblem}).`, fix);
      },
    },
    {
      name: 'python',
      fix: 'Check skills.default_runner.',
      async look(signal) {
        const { programs } = await executor.inspect({ programs: ['python3'] }, { ...call, signal });
        return programs.length > 0
          ? 'Found.'
          : warning('Skills in Python are hidden.', 'Install Python 3.9 or later.');
      },
    },
  ];
}
