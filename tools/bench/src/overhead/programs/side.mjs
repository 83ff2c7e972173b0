// Holds one side in a process of its own, and times the turns that it is sent.
import { once } from 'node:events';

const [{ program, ...settings }] = await once(process, 'message');
const { turn, close } = await (await import(`./${program}.mjs`)).default(settings);

process.on('disconnect', async () => {
  await close?.();
  process.exit();
});
process.on('message', async ({ requests }) => {
  const [times, answers] = [[], []];
  for (const request of requests) {
    const began = performance.now();
    answers.push(await turn(request));
    times.push(performance.now() - began);
  }
  process.send({ times, answers });
});
process.send({});
