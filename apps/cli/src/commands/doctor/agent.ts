import { embedderOf } from '@hermes/embeddings';
import { messageOf } from '@hermes/errors';
import { modelOf } from '@hermes/model';
import type { Platform } from '@hermes/platform';
import { ExecutorService } from '@hermes/proto';
import { createClient, type CallOptions } from '@hermes/rpc';
import { warning, type Check } from './finding.js';

const PING = {
  type: 'function',
  function: { name: 'ping', description: 'Check the line.', parameters: { type: 'object', properties: {} } },
} as const;

/** What a turn needs in this process: the models and a sandbox. */
export function agentChecks(platform: Platform, call: CallOptions): Check[] {
  const executor = createClient(ExecutorService, platform.peers);
  return [
    {
      name: 'model',
      fix: 'Check HERMES_MODEL_BASE_URL (it usually ends in /v1), HERMES_MODEL_NAME and HERMES_MODEL_API_KEY.',
      async look(signal) {
        const { model, advice } = modelOf(platform);
        if (!model) return warning('None is attached, so only triggers are answered.', advice);
        const stream = model.stream(
          { messages: [{ role: 'user', content: 'Call the ping tool.' }], tools: [PING] },
          signal,
        );
        let next = await stream.next();
        while (!next.done) next = await stream.next();
        if (next.value.toolCalls.length > 0) return 'It answers, and calls tools.';
        return warning(
          'It answers, but did not call a tool when asked to.',
          'Use a model that calls tools. vLLM needs --enable-auto-tool-choice and --tool-call-parser.',
        );
      },
    },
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
          process.platform === 'linux'
            ? 'Install bubblewrap, and allow user namespaces.'
            : 'Install Docker or Podman and set skills.container.image, or use WSL 2.';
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
