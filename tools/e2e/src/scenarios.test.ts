import { SCENARIOS, startWorld } from '@hermes/scripted-model';
import { scratchFolder } from '@hermes/testing';
import { describe, onTestFinished, test } from 'vitest';
import { scripted, startAgent } from './harness.js';

// `npm run test:model` plays the same scenarios on a real model. Their assertions are in `play`.
describe.each(['English', 'Chinese'])('in %s', (language) => {
  test.each(Object.entries(SCENARIOS))('%s', async (_name, { env, play, script }) => {
    const world = await startWorld();
    onTestFinished(world.close);
    const options = {
      skills: [scratchFolder(world.files)],
      env: { ...(await scripted(script)).env, ...env },
    };
    let agent = await startAgent(options);
    await play({
      world,
      t: (english, chinese) => (language === 'English' ? english : chinese),
      ask: (text, how) => agent.ask(text, how),
      async restart() {
        await agent.close();
        agent = await startAgent({ ...options, dataDir: agent.dataDir });
      },
    });
  });
});
