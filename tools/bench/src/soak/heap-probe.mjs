// Loaded into each app of the soak. On SIGUSR2 it collects garbage, and prints what is left.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
/** @type {() => void} */
const collect = runInNewContext('gc');
process.on('SIGUSR2', () => {
  collect();
  collect(); // Buffers are counted out only by the next collection.
  const { heapUsed, external } = process.memoryUsage();
  process.stderr.write(`live bytes: ${heapUsed + external}\n`);
});
