/** Other spellings of the operators, replaced in this order. */
const SPELLINGS = /** @type {const} */ ([
  [/\*\*|to the power of/g, '^'],
  [/[×·]|times|multiplied by|乘以?|(?<![a-z])x(?![a-z])/g, '*'],
  [/÷|divided by|除以/g, '/'],
  [/plus|加上?/g, '+'],
  [/[−–]|minus|减去?/g, '-'],
  [/percent/g, '%'],
  [/squared/g, '^2'],
  [/cubed/g, '^3'],
  [/√|(?:the )?square root of|根号/g, ' sqrt '],
  [/π/g, ' pi '],
  [/°|degrees?/g, ' deg '],
  [/[=\s]+$/g, ''],
]);

const GROUPED = /^[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?/;
const TOKEN = /^(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|log(?:10|2)(?=\s*\()|[a-z]+|\S)/u;

/**
 * Numbers, names and single signs.
 * @param {string} expression
 */
export function tokenize(expression) {
  // Powers first, as normalising would turn 5² into 52.
  let rest = expression
    .replace(/[⁻⁰¹²³⁴-⁹]+/g, '^$&')
    .normalize('NFKC')
    .toLowerCase();
  for (const [spelling, sign] of SPELLINGS) rest = rest.replace(spelling, sign);

  /** @type {string[]} */
  const tokens = [];
  /** For each open bracket, whether a comma in it separates arguments, as in max(1,234). */
  const inList = [];
  while ((rest = rest.trimStart())) {
    const grouped = inList.includes(true) ? undefined : GROUPED.exec(rest)?.[0];
    const token = grouped ?? TOKEN.exec(rest)?.[0] ?? rest;
    if (token === '(') inList.push(/^(min|max|pow|round|log)$/.test(tokens.at(-1) ?? ''));
    if (token === ')') inList.pop();
    tokens.push(grouped ? token.replaceAll(',', '') : token);
    rest = rest.slice(token.length);
  }
  return tokens;
}
