import { styleText } from 'node:util';
import { InvalidArgumentError } from 'commander';

/** Text from a skill or a model must not be able to drive the terminal. */
export function plain(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, '');
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${plain(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Progress or a notice, on standard error. */
export function notify(text: string): void {
  const dim = process.stderr.isTTY && !process.env.NO_COLOR;
  process.stderr.write(`${dim ? styleText('dim', plain(text)) : plain(text)}\n`);
}

/** Rows in columns. On a terminal the last column is cut to fit. */
export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map((cell) => cell.replace(/\s+/g, ' ')));
  const widths =
    cells[0]?.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0)) ??
    [];
  const room = process.stdout.columns || Infinity;
  for (const row of cells) {
    const line = row
      .map((cell, column) => (column < row.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell))
      .join('  ')
      .trimEnd();
    print(line.length > room ? `${line.slice(0, room - 1)}…` : line);
  }
}

/** "4,076". `toLocaleString` would first load ICU's data, which costs a command 10 ms. */
export function withCommas(whole: number): string {
  return String(whole).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** "1 skill", "4,076 skills". */
export function counted(count: number, noun: string): string {
  return `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** A parser for an option that takes a whole number. */
export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}
