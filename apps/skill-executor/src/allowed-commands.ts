import { HermesError } from '@hermes/errors';

/** Built into the shell, and unable to start anything. */
const HARMLESS = ['cd', 'echo', 'pwd', 'true', 'false', 'exit'];
/** `$NAME`, `${NAME}`, `$?`, or a dollar sign that stands for itself. Other expansions can run commands. */
const VARIABLE = String.raw`\$(?:\{\w+\}|(?![({['\\]))`;
const EXPANDED = String.raw`\\[^\n]|${VARIABLE}|[^\\$${'`'}`;
const WORD = String.raw`(?:'[^']*'|"(?:${EXPANDED}"])*"|(?!\$")(?:${EXPANDED}'" \t\n;&|<>()]))+`;
const TOKEN = new RegExp(
  String.raw`(?:[ \t]|\\\n(?=[ \t]))+|#[^\n]*|(?<here><<-?)[ \t]*(?<quote>['"]?)(?<end>\w+)\k<quote>(?=[ \t\n;&|<>])` +
    String.raw`|(?<redirect>\d?(?:[<>]&[\d-](?=[ \t\n;&|]|$)|(?:>>?|<)[ \t]*(?!#)${WORD}))|(?<next>[;&|\n])|(?<word>${WORD})`,
  'y',
);
const PLAIN_TEXT = new RegExp(`^(?:${EXPANDED}])*$`);

/** Throws unless every program that a shell command would start is on the list. It refuses what it cannot follow. */
export function checkCommand(command: string, allowed: string[]): void {
  if (allowed.includes('*')) return;
  const refuse = (cause: string): HermesError =>
    new HermesError(
      'forbidden',
      `${cause} The shell may start only: ${allowed.join(', ') || 'nothing'} (skills.allowed_commands).`,
    );
  const unclear = (at: number): HermesError =>
    refuse(
      `The command cannot be checked from ${JSON.stringify(command.slice(at, at + 20))} on; use plain commands, pipes and redirections.`,
    );

  const documents: { end: string; quoted: boolean; tabs: boolean }[] = [];
  let first = true;
  for (let at = 0; at < command.length;) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(command);
    if (!token) throw unclear(at);
    at += token[0].length;
    const { here, quote, end = '', next, word } = token.groups ?? {};
    if (here) documents.push({ end, quoted: quote !== '', tabs: here === '<<-' });
    if (word && first && !allowed.includes(word) && !HARMLESS.includes(word))
      throw refuse(`${JSON.stringify(word.slice(0, 80))} is not allowed.`);
    if (word || next) first = next !== undefined;

    // Here-documents start on the line after the one that names them.
    for (const document of next === '\n' ? documents.splice(0) : []) {
      while (at < command.length) {
        const stop = command.indexOf('\n', at);
        const line = command.slice(at, stop < 0 ? undefined : stop);
        if (!document.quoted && !PLAIN_TEXT.test(line)) throw unclear(at);
        at += line.length + 1;
        if ((document.tabs ? line.replace(/^\t+/, '') : line) === document.end) break;
      }
    }
  }
}
