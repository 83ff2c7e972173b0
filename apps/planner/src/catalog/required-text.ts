/** An escape with all that may belong to it, a class, the start of a group, a count, or one character. */
const TOKEN =
  /\\[uxc\d]\w*|\\[^]|\[(?:\\[^]|[^\]\\])*\]|\((?:\?(?:<?[=!]|P?<[^>]*>|[a-z-]*:))?|\{[\d,]*\}|[^]/g;
/** Characters that stand for themselves, and whose other case `toLowerCase` knows: ASCII, kana, Han and Hangul. */
const LITERAL = /^[\w ,:;'"/@#%&=<>!~\u3040-\u9fff\uac00-\ud7a3-]$/;
const LOOKAROUND = /^\(\?<?[=!]/;
const OPTIONAL = /^[?*{]/;

/**
 * Texts in lower case, one of which is in every match of a valid pattern. Empty if none is known.
 * It errs only that way: whatever it does not understand is taken to require nothing.
 */
export function requiredText(pattern: string): string[] {
  if (pattern.includes('\\k')) return [];
  const tokens: string[] = pattern.match(TOKEN) ?? [];
  let next = 0;

  function alternatives(): string[] {
    const each = [sequence()];
    while (tokens[next++] === '|') each.push(sequence());
    return each.some((texts) => texts.length === 0) ? [] : each.flat();
  }

  function sequence(): string[] {
    const found: string[][] = [];
    let run = '';
    while (next < tokens.length && tokens[next] !== '|' && tokens[next] !== ')') {
      const token = tokens[next++]!;
      const inner = token.startsWith('(') ? alternatives() : [];
      const optional = OPTIONAL.test(tokens[next] ?? '');
      if (!optional && !LOOKAROUND.test(token)) found.push(inner);
      run = !optional && LITERAL.test(token) ? run + token.toLowerCase() : '';
      if (run) found.push([run]);
    }
    return found.reduce((best, texts) => (shortest(texts) > shortest(best) ? texts : best), []);
  }

  return alternatives();
}

function shortest(texts: string[]): number {
  return texts.length === 0 ? 0 : Math.min(...texts.map(({ length }) => length));
}
