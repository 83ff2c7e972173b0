// Runs a program in a sandbox that has no network, with a loopback port that leads to the executor's proxy.
import { spawn } from 'node:child_process';
import { connect, createServer } from 'node:net';
import { constants } from 'node:os';

const [socket = '', descriptors, program = '', ...args] = process.argv.slice(2);

const server = createServer({ allowHalfOpen: true }, (inner) => {
  const outer = connect({ path: socket, allowHalfOpen: true });
  inner.on('error', () => outer.destroy()).pipe(outer);
  outer.on('error', () => inner.destroy()).pipe(inner);
});
server.listen(Number(new URL(process.env.http_proxy ?? '').port), '127.0.0.1', () => {
  spawn(program, args, { stdio: Array.from({ length: Number(descriptors) }, (_, fd) => fd) })
    .on('error', (error) => {
      console.error(`Cannot start ${program}: ${error.message}`);
      process.exit(127);
    })
    .on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
});
