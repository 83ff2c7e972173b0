/** The command that the arguments name, found before any parser is loaded. Undefined if that is in doubt. */
export function commandName([word = '', ...rest]: string[]): string | undefined {
  if (/^--(config|data-dir|skills|url)(=|$)/.test(word))
    return commandName(rest.slice(word.includes('=') ? 0 : 1));
  return /^[a-z]{1,20}$/.test(word) ? word : undefined;
}
