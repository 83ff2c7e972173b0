/** A trigger matches a whole request, in any letter case, whatever punctuation ends it. Throws if invalid. */
export function compileTrigger(pattern: string): RegExp {
  // Python's spelling of a named group is common in manifests written beside Python handlers.
  const source = new RegExp(pattern.replaceAll('(?P<', '(?<')).source;
  return new RegExp(`^(?:${source})[\\s?!.？！。]*$`, 'i');
}
