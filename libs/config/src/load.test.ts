import { dirname, join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { expect, test } from 'vitest';
import { loadConfig } from './index.js';

function load(text, env = {}) {
  const file = join(scratchFolder({ 'config.yaml': text }), 'config.yaml');
  return { config: loadConfig({ file, dataDir: dirname(file), env }), folder: dirname(file) };
}

test('keys with no value take their defaults', () => {
  expect(load('model: { base_url: , model_name: }\nserver:\nskills: { root_dir: "" }').config).toEqual(
    load('').config,
  );
  expect(load('').config).toMatchObject({
    server: { port: 8324 },
    skill_runtime: { skill_router: { top_k: 3, threshold: 0.6 } },
  });
});

test('skill_router is accepted at the top level', () => {
  expect(load('skill_router: { top_k: 5 }').config.skill_runtime.skill_router.top_k).toBe(5);
});

test('the environment sets any key, over the file', () => {
  const { config } = load('server: { port: 1 }', {
    HERMES_SERVER_PORT: '2',
    HERMES_MODEL_NAME: '70',
    HERMES_SKILLS__SANDBOX: 'false',
    HERMES_SKILL_RUNTIME_MEMORY_LAYER_WARMUP_SKILLS: 'a, b',
    HERMES_PERSISTENCE_LAYER_S3_BUCKET: 'skills',
  });
  expect(config).toMatchObject({
    server: { port: 2 },
    model: { model_name: '70' },
    skills: { sandbox: false },
    skill_runtime: {
      memory_layer: { warmup_skills: ['a', 'b'] },
      persistence_layer: { s3: { bucket: 'skills' } },
    },
  });
});

test('a relative path is relative to the file', () => {
  const { config, folder } = load('skills: { root_dir: ./mine }');
  expect(config.skills.root_dir).toBe(join(folder, 'mine'));
});

test.each([
  ['servr: { port: 1 }', {}, 'unknown key "servr"; did you mean "server"?'],
  ['agent: { top_k: 1 }', {}, 'did you mean "skill_runtime.skill_router.top_k"?'],
  ['server: { port: many }', {}, 'server.port: '],
  ['', { HERMES_AGENT_MAX_STEPS: '0' }, 'HERMES_AGENT_MAX_STEPS: agent.max_steps: '],
  ['model: { base_url: "localhost:8080" }', {}, 'expected a URL such as'],
  ['skill_runtime: { cache_layer: { backend: redis } }', {}, 'needs skill_runtime.cache_layer.redis_url'],
  ['a: [', {}, 'at line 1'],
])('%j with %j is refused by name', (text, env, message) => {
  expect(() => load(text, env)).toThrow(message);
});
