import { devNull } from 'node:os';
import { expect, test } from 'vitest';
import { configSchema, loadConfig, secretVariablesOf, unusedSettings } from './index.js';
import { KEYS } from './keys.js';

const unusedIn = (env: Record<string, string>) =>
  unusedSettings(loadConfig({ file: devNull, dataDir: '/', env }), env);

test('a misspelt variable is named, with the nearest one', () => {
  expect(unusedIn({ HERMES_MODEL_BASEURL: 'x', hermes_server_port: '1' })).toEqual([
    'HERMES_MODEL_BASEURL is not read; did you mean HERMES_MODEL_BASE_URL?',
    'hermes_server_port is not read; did you mean HERMES_SERVER_PORT?',
  ]);
});

test('variables that set a key, or that a key names, are read', () => {
  const env = {
    HERMES_MODEL_NAME: 'm',
    HERMES_MEMORY_LAYER__MAX_SIZE_MB: '64',
    HERMES_DATA_DIR: '/data',
    HERMES_MODEL_FALLBACK_API_KEY_ENV: 'HERMES_STANDBY',
    HERMES_STANDBY: 'secret',
    HERMES_MCPSERVERS: '{"tickets": {"url": "${HERMES_TICKETS}"}}',
    HERMES_TICKETS: 'http://localhost',
  };
  expect(unusedIn(env)).toEqual([]);
});

test('the address of a backend that was not chosen is reported', () => {
  const bucket = { HERMES_PERSISTENCE_LAYER_S3_BUCKET: 'skills' };
  expect(unusedIn(bucket)).toEqual([
    'persistence_layer.s3 does nothing unless persistence_layer.backend is s3.',
  ]);
  expect(unusedIn({ ...bucket, HERMES_PERSISTENCE_LAYER_BACKEND: 's3' })).toEqual([]);
});

test('every key that names a variable is among the secret ones', () => {
  const config = configSchema.parse({});
  const named = KEYS.filter(({ path }) => path.at(-1)?.endsWith('_env')).map(({ path }) =>
    path.reduce((section, name) => section[name], config),
  );
  expect(secretVariablesOf(config).sort()).toEqual(named.sort());
});
