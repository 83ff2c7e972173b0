import { format } from './arithmetic.mjs';
import { Parser } from './parser.mjs';
import { tokenize } from './tokens.mjs';

/** @param {{ expression: string }} args */
export default async ({ expression }) => {
  const { text, exact } = format(new Parser(tokenize(expression)).evaluate());
  // A JSON number would lose the last digits of a long whole number.
  const result = String(Number(text)) === text && !/^-?\d{16}/.test(text) ? Number(text) : text;
  return {
    result,
    exact,
    summary: `${expression.replace(/[=\s]+$/, '').trim()} ${exact ? '=' : '≈'} ${text}`,
  };
};
