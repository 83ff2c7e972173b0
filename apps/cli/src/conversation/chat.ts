import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { createInterface } from 'node:readline';
import { messageOf } from '@hermes/errors';
import type { Connection } from '../connect.js';
import { notify } from '../output.js';
import { readAttachments, type LocalAttachment } from './files.js';
import { showTurn, type TurnOptions } from './show-turn.js';

const HELP = '"/attach PATH" adds a file, Ctrl-C stops a turn, Ctrl-D leaves.';

/** Reads one request a line, until the input ends. A failed turn does not end the chat. */
export async function chat(
  connection: Connection,
  options: TurnOptions,
  attachments: LocalAttachment[],
): Promise<void> {
  const session = options.session || randomUUID().slice(-12);
  const interactive = process.stdin.isTTY;
  await connection.catalog.listSkills({ limit: 1 }, connection.call); // Any notice comes before the first prompt.
  notify(`Session ${session}. ${HELP}`);

  const lines = createInterface({
    input: process.stdin,
    output: interactive ? process.stderr : undefined,
    prompt: '> ',
  });
  let turn: AbortController | undefined;
  let open = true;
  const interrupt = (): void => {
    if (turn) turn.abort();
    else if (lines.line) lines.write('', { ctrl: true, name: 'u' });
    else lines.close();
  };
  lines.on('SIGINT', interrupt).on('close', () => (open = false));
  process.on('SIGINT', interrupt);

  lines.prompt();
  for await (const line of lines) {
    const text = line.trim();
    if (/^\/(exit|quit)$/.test(text)) break;
    try {
      const path = /^\/attach\s+(["']?)(.+)\1$/.exec(text)?.[2];
      if (path) {
        attachments.push(...readAttachments([path.replace(/^~(?=\/)/, homedir())]));
        notify(`· ${path} goes with your next message`);
      } else if (/^\/(attach|help)$/.test(text)) notify(HELP);
      else if (text) {
        turn = new AbortController();
        await showTurn(
          connection,
          { ...options, session, text, attachments: attachments.splice(0) },
          turn.signal,
        );
      }
    } catch (error) {
      notify(`hsr: ${messageOf(error)}`);
      if (!interactive) process.exitCode = 1;
    }
    turn = undefined;
    if (open) lines.prompt();
  }
  lines.close();
  process.off('SIGINT', interrupt);
}
