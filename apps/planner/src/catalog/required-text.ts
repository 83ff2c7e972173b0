/** An escape with all that may belong to it, a class, the start of a group, a count, or one character. */
const TOKEN =
  /\\[uxc\d]\w*|\\[^]|\[(?:\\[^]|[^\]\\])*\]|\((?:\?(?:<?[=!]|P?<[^>]*>|[a-z-]*:))?|\{[\d,]*\}|[^]/g;
/** Characters that stand for themselves, and whose other case `toLowerCase` knows: ASCII, kana, Han and Hangul. */
const LITERAL = /^[\w ,:;'"/@#%&=<>!~\u3040-\u9fff\uac00-\ud7a3-]$/;
const LOOKAROUND = /^\(\?<?[=!]/;
const OPTIONAL = /^[?*{]/;

const DIGITS = [...'0123456789'];

/** Lists of texts in lower case. A match holds a text of each list. */
type Needs = string[][];

const needsOfPattern = new WeakMap<RegExp, Needs>();

/** Texts in lower case, one of which is in every match of a valid pattern. Empty if none is known. */
export function requiredText(pattern: string): string[] {
  return rarest(needsOf(pattern));
}

/** False only if it cannot. V8 takes milliseconds to compile a long pattern, and this spares it most. */
export function mayMatch(pattern: RegExp, lowerCaseText: string): boolean {
  const needs = needsOfPattern.get(pattern) ?? needsOf(pattern.source);
  needsOfPattern.set(pattern, needs);
  return needs.every((texts) => texts.some((text) => lowerCaseText.includes(text)));
}

/** It errs only one way: whatever it does not understand is taken to require nothing. */
function needsOf(pattern: string): Needs {
  if (pattern.includes('\\k')) return [];
  const tokens: string[] = pattern.match(TOKEN) ?? [];
  let next = 0;

  function alternatives(): Needs {
    const each = [sequence()];
    while (tokens[next++] === '|') each.push(sequence());
    if (each.length === 1) return each[0]!;
    return each.some((needs) => needs.length === 0) ? [] : [each.flatMap(rarest)];
  }

  function sequence(): Needs {
    const found: Needs = [];
    let run = '';
    while (next < tokens.length && tokens[next] !== '|' && tokens[next] !== ')') {
      const token = tokens[next++]!;
      const inner = token.startsWith('(') ? alternatives() : token === '\\d' ? [DIGITS] : [];
      const optional = OPTIONAL.test(tokens[next] ?? '');
      if (!optional && !LOOKAROUND.test(token)) found.push(...inner);
      run = !optional && LITERAL.test(token) ? run + token.toLowerCase() : '';
      if (run.length > 1) found.pop();
      if (run) found.push([run]);
    }
    return found;
  }

  return alternatives();
}

function rarest(needs: Needs): string[] {
  return needs.reduce((best, texts) => (shortest(texts) > shortest(best) ? texts : best), []);
}

function shortest(texts: string[]): number {
  return texts.length === 0 ? 0 : Math.min(...texts.map(({ length }) => length));
}
