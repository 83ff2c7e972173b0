import { isMap, isScalar, isSeq, type YAMLMap } from 'yaml';

const READ_AS_TEXT = /^(run|timeout.?ms|keywords|tags|examples)$/;

/**
 * YAML reads 1.10 as 1.1, 007 as 7 and 15.000 as 15. Where that could change what was meant, a
 * number becomes the text that was written, to be read by the key that knows what it wants.
 */
export function keepDigitsAsWritten(manifest: YAMLMap): void {
  for (const { key, value } of manifest.items) {
    const name = String(isScalar(key) && key.value).toLowerCase();
    if (name === 'parameters') inSchema(value);
    else if (READ_AS_TEXT.test(name)) asText(value);
  }
}

/** A schema's numbers are numbers, but for the values that it gives a string. */
function inSchema(node: unknown): void {
  if (isMap(node) && node.get('type') === 'string')
    for (const key of ['default', 'enum', 'const']) asText(node.get(key, true));
  else childrenOf(node).forEach(inSchema);
}

function asText(node: unknown): void {
  if (isScalar(node) && typeof node.value === 'number' && !node.anchor) node.value = node.source;
  else childrenOf(node).forEach(asText);
}

function childrenOf(node: unknown): unknown[] {
  if (isMap(node)) return node.items.map(({ value }) => value);
  return isSeq(node) ? node.items : [];
}
