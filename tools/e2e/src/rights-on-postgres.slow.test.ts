import { LOCAL_ADMIN } from '@hermes/gateway';
import { haveServer, startPostgres } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDoor } from './door.js';
import { nodeSkill } from './harness.js';

const ADMIN = { caller: LOCAL_ADMIN };
const ANN = { team: 'a', user: 'ann' };

suiteThatNeeds({ PostgreSQL: haveServer('postgres') }, 'on PostgreSQL', () => {
  test('an approval is used once; in an outage a good key still reads, and no write runs', async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    const files = {
      ...nodeSkill('wipe', '() => 1', { effect: 'destructive' }),
      ...nodeSkill('look', '() => "seen"'),
      ...nodeSkill('send', '() => "sent"', { effect: 'write' }),
    };
    const door = await openDoor({ skills: [scratchFolder(files)], env: { HERMES_DATABASE_URL: server.url } });
    const [ann, revoked] = [await door.withKey(ANN), await door.withKey(ANN)];
    await revoked('/v1/skills');
    await door.keys.revokeKey({ id: revoked.id }, ADMIN);
    expect([(await ann('/v1/skills')).status, (await revoked('/v1/skills')).status]).toEqual([200, 401]);

    const { approval_id: id } = (await ann('/v1/skills/run', { skill: 'wipe' })).body.error.details;
    expect((await ann('/v1/approvals')).body.data).toMatchObject([{ id }]);
    await ann(`/v1/approvals/${id}/approve`, '');
    const twins = await Promise.all([1, 2, 3].map(() => ann('/v1/skills/run', { skill: 'wipe' })));
    expect(twins.map(({ status }) => status).sort()).toEqual([200, 403, 403]);

    await server.kill();
    const now = performance.now.bind(performance);
    const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + 10_000);
    onTestFinished(() => later.mockRestore());
    expect((await ann('/v1/skills/run', { skill: 'look' })).body).toEqual({ result: 'seen' });
    const refused = await ann('/v1/skills/run', { skill: 'send' });
    expect([refused.status, refused.body.error.message]).toEqual([503, expect.stringContaining('audit')]);
    expect((await revoked('/v1/skills')).status).toBe(503);

    await server.restart();
    const calls = async () =>
      (await ann('/v1/audit?kind=call')).body.data?.map((record: { subject: string }) => record.subject);
    await expect.poll(calls).toEqual(['look', 'wipe']);
  }, 60_000);
});
