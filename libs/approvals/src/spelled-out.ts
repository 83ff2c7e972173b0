/** The same JSON, with the characters that could hide or reorder text on a person's screen written as escapes. */
export function spelledOut(json: string): string {
  return json.replace(/[\p{Cf}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}\u007f-\u009f]/gu, (found) =>
    found
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

/** A chat client renders Markdown, in which a comment, a tag or a link would hide a part of the JSON. */
export function verbatim(json: string): string {
  if (!/[<&\\*`~$]|\]\(|\b_/.test(json)) return json;
  const longest = (json.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  const fence = '`'.repeat(longest + 1);
  return fence + json + fence;
}
