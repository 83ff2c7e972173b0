import { devNull } from 'node:os';
import { create } from '@bufbuild/protobuf';
import { loadConfig } from '@hermes/config';
import { refOf } from '@hermes/context';
import { HermesError, type ErrorCode } from '@hermes/errors';
import { openPlatform } from '@hermes/platform';
import { Effect, ExecuteResponseSchema, SessionSchema, SkillSchema } from '@hermes/proto';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { RUNTIME, type Parts } from '../parts.js';
import { sendCall } from './send-call.js';

test.each<[keyof typeof Effect, ErrorCode[], number, string]>([
  ['WRITE', ['overloaded'], 2, 'done'],
  ['WRITE', ['overloaded', 'overloaded', 'overloaded'], 2, 'Gone.'],
  ['WRITE', ['unavailable'], 1, 'Gone. Whether it took effect is unknown.'],
  ['READ', ['unavailable'], 2, 'done'],
  ['IDEMPOTENT', ['unavailable'], 2, 'done'],
  ['READ', ['not_runnable'], 1, 'Gone.'],
])('a %s call whose executor throws %j is sent %i times', async (effect, faults, sends, ending) => {
  const [dataDir, env] = [scratchFolder(), { HERMES_AGENT_MAX_RETRIES: '1' }];
  const config = loadConfig({ file: devNull, dataDir, env });
  const platform = openPlatform(
    { config, dataDir, env, skills: [], stays: false, logger: silentLogger },
    async function* () {},
  );
  onTestFinished(() => platform.close());
  let sent = 0;
  async function execute() {
    const fault = faults[sent++];
    if (fault) throw new HermesError(fault, 'Gone.');
    return create(ExecuteResponseSchema, { outcome: { case: 'resultJson', value: 'done' } });
  }
  const skill = create(SkillSchema, { id: 'send', effect: Effect[effect] });
  const ended = await sendCall(
    { platform, config, executor: { execute } } as unknown as Parts,
    { skill, ref: refOf(skill), argumentsJson: '{}', workspace: create(SessionSchema) },
    { caller: RUNTIME, signal: new AbortController().signal },
  ).then(
    ({ outcome }) => outcome.value,
    (error: Error) => error.message,
  );
  expect([sent, ended]).toEqual([sends, ending]);
});
