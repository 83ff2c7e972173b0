/** Text that a spreadsheet would take for a formula gets an apostrophe before it. */
export function csvRow(values: readonly unknown[]): string {
  const cells = values.map((value) => {
    if (typeof value === 'number') return String(value);
    const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
    const safe = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? `'${text}` : text;
    return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  });
  return `${cells.join(',')}\r\n`;
}
