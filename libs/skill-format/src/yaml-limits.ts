import { Lexer, Parser, type CST } from 'yaml';
import { MAX_ALIASES, MAX_NESTING, MAX_YAML_CHARS, MAX_YAML_LINES, TOO_DEEP } from './limits.js';
import { lineAt } from './text.js';

/** The limit that a text passes, if any. It is found before any value is built. */
export function yamlProblem(text: string): string | undefined {
  if (text.length > MAX_YAML_CHARS || lineAt(text, text.length) > MAX_YAML_LINES)
    return `a manifest's YAML holds at most ${MAX_YAML_CHARS / 1024} KiB and ${MAX_YAML_LINES} lines`;
  // Most manifests are too small to nest deeply, and have no anchor for an alias to name.
  if (text.length < 4000 && !/&\S/.test(text)) return undefined;

  const anchors = new Map<string, number>();
  let copies = 0;
  /** Counts each alias together with the aliases in what it names. */
  const walk = (token: CST.Token | null | undefined, before: CST.SourceToken[]): void => {
    if (!token) return;
    const from = copies;
    if (token.type === 'alias') copies += anchors.get(token.source.slice(1)) ?? 0;
    else if (token.type === 'document') walk(token.value, token.start);
    else if ('items' in token) {
      for (const { start, key, sep, value } of token.items) {
        walk(key, start);
        walk(value, sep ?? start);
      }
    }
    for (const { type, source } of before)
      if (type === 'anchor') anchors.set(source.slice(1), 1 + copies - from);
  };
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) walk(token, []);
    // The document, its mapping and a last scalar are on the stack too.
    if (parser.stack.length > MAX_NESTING + 3) return TOO_DEEP;
  }
  for (const token of parser.end()) walk(token, []);
  return copies > MAX_ALIASES ? `a manifest's YAML aliases make at most ${MAX_ALIASES} copies` : undefined;
}
