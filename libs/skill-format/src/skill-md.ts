import { readYamlFields, type Fields, type Warn } from './fields.js';
import { lineAt, unfenced } from './text.js';

/** How far into a file its front matter or first paragraph is looked for. */
const OPENING_CHARS = 20_000;
/** Blank lines and an HTML comment, such as a licence, may stand before the opening fence. */
const OPENING = /^\s*(?:<!--(?:(?!-->)[^])*-->\s*)*-{3,}[ \t]*\n/;
/** So may a title, but there the fence could be a rule, unless one of our keys follows. */
const TITLED_OPENING = /^\s*#.*\n\s*-{3,}[ \t]*\n(?=name:|description:)/i;

/** Splits SKILL.md into its front matter and its instructions. `fields` is absent when there is none. */
export function readSkillMd(whole: string, file: string, warn: Warn): { fields?: Fields; body: string } {
  const text = unfenced(whole);
  const start = text.slice(0, OPENING_CHARS);
  const opening = (OPENING.exec(start) ?? TITLED_OPENING.exec(start))?.[0];
  if (opening === undefined) return { body: whole.trim() };
  const rest = text.slice(opening.length);
  const firstLine = lineAt(text, opening.length);

  // Only a fence at the start of a line closes it, so `---` may appear inside a value.
  let closing = /^(?:-{3,}|\.\.\.)[ \t]*$/m.exec(rest);
  if (!closing) {
    warn(
      firstLine - 1,
      'the front matter has no closing "---", so it is taken to end at the first blank line',
    );
    closing = /\n(?=\s*\n|#)|$/.exec(rest);
  }
  const end = closing?.index ?? rest.length;
  return {
    fields: readYamlFields(rest.slice(0, end), { file, firstLine }, warn),
    body: rest.slice(end + (closing?.[0].length ?? 0)).trim(),
  };
}

/** The first paragraph of prose, or failing that the first heading. */
export function firstParagraph(whole: string): string {
  const body = whole.slice(0, OPENING_CHARS);
  const heading = /^#+\s+(.*)$/m;
  const paragraph = body
    .replace(/```[^]*?```|<!--[^]*?-->/g, '')
    .replace(new RegExp(heading, 'gm'), '')
    .split(/\n\s*\n/)
    .find((block) => /\p{L}/u.test(block));
  return (paragraph ?? heading.exec(body)?.[1] ?? '').replace(/\s+/g, ' ').trim();
}
