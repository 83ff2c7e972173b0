import { MAX_FILE_MB, readLines } from './text.mjs';
import { filesAt } from './workspace.mjs';

const MAX_MATCHES = 30;
const MAX_FILES_NAMED = 10;
const EXCERPT_CHARACTERS = 160;

/**
 * @param {{ query: string, path?: string, regex?: boolean, match_case?: boolean, encoding?: string }} args
 * @param {{ workspace: string }} context
 */
export default async ({ query, path = '.', regex, match_case, encoding }, { workspace }) => {
  const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/[ \u00a0]/g, '[ \\u00a0\\u202f]');
  // An accent may be one character with its letter, or two as macOS saves it.
  const pattern = new RegExp((regex ? query : literal).normalize(), match_case ? '' : 'i');
  const matches = [];
  const [unsearched, misread] = /** @type {[string[], string[]]} */ ([[], []]);
  let total = 0;

  for (const { name, file, bytes } of filesAt(workspace, path)) {
    const text = bytes > MAX_FILE_MB * 2 ** 20 ? undefined : readLines(file, encoding);
    if (!text) unsearched.push(name);
    else if (text.lossy) misread.push(name);
    for (const [i, written] of text?.lines.entries() ?? []) {
      const line = written.normalize();
      const at = line.search(pattern);
      if (at >= 0 && ++total <= MAX_MATCHES)
        matches.push({ path: name, line: i + 1, text: excerpt(line, at) });
    }
  }

  const notes = [];
  if (total > MAX_MATCHES) notes.push(`Only the first ${MAX_MATCHES} are shown; narrow "query" or "path".`);
  if (unsearched.length > 0)
    notes.push(`Not searched (not text, or over ${MAX_FILE_MB} MB): ${few(unsearched)}.`);
  if (misread.length > 0)
    notes.push(`Some characters could not be read in ${few(misread)}; pass "encoding".`);
  const found = `${total === 1 ? '1 line matches' : `${total || 'No'} lines match`} "${query}".`;
  const listing = matches.map((match) => `${match.path}:${match.line}: ${match.text}`);
  const note = notes.join(' ') || undefined;
  return { matches, total, note, _display: [found, ...listing, ...notes].join('\n') };
};

/**
 * The part of a long line around the match at `at`.
 * @param {string} line
 * @param {number} at
 */
function excerpt(line, at) {
  const start = Math.max(0, Math.min(at - EXCERPT_CHARACTERS / 4, line.length - EXCERPT_CHARACTERS));
  const end = start + EXCERPT_CHARACTERS;
  const whole = line.slice(start, end).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  return `${start > 0 ? '…' : ''}${whole.trim()}${end < line.length ? '…' : ''}`;
}

/** @param {string[]} names */
function few(names) {
  const more = names.length - MAX_FILES_NAMED;
  return names.slice(0, MAX_FILES_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
