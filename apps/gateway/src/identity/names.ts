/** What a user or a role may be called. */
export function isName(name: string): boolean {
  return /^[^\p{Cc}]{1,200}$/u.test(name);
}
