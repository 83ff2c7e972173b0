/** Whether a pattern, in which * stands for any text, is the whole id. It takes no backtracking. */
function matches(pattern: string, id: string): boolean {
  if (!pattern.includes('*')) return pattern === id;
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop() ?? '';
  if (!id.startsWith(first)) return false;
  let from = first.length;
  for (const piece of middle) {
    const at = id.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return id.length - last.length >= from && id.endsWith(last);
}

/** For lists that give a right. They go by id alone, as any team can give a skill any name. */
export function grants(patterns: string[], { id }: { id: string }): boolean {
  return patterns.some((pattern) => matches(pattern, id));
}

/** For lists that take a right away. A bare name covers every team's skill of that name. */
export function restricts(patterns: string[], { id, name }: { id: string; name: string }): boolean {
  return patterns.some((pattern) => matches(pattern, id) || matches(pattern, name));
}
