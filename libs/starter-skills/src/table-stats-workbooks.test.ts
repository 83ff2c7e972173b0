import { execFileSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, expect, test } from 'vitest';
import writeExcelFile from 'write-excel-file/node';
import { call, cleanUp, hasPython } from './harness.js';

afterAll(cleanUp);

/** A workspace with a workbook from a real writer. */
async function written(sheets) {
  const workspace = scratchFolder();
  const list = Object.entries(sheets).map(([sheet, data]) => ({ sheet, data }));
  await writeExcelFile(list).toFile(join(workspace, 'a.xlsx'));
  return workspace;
}

/** A workspace with a workbook of the given XML, for what that writer cannot make. */
function assembled(sheet, { strings = '', settings = '' } = {}) {
  const links = (...pairs) =>
    `<Relationships>${pairs
      .map(([type, target]) => `<Relationship Id="${type}" Type="t/${type}" Target="${target}"/>`)
      .join('')}</Relationships>`;
  const parts = scratchFolder({
    '_rels/.rels': links(['officeDocument', 'xl/book.xml']),
    'xl/_rels/book.xml.rels': links(
      ['worksheet', '/xl/s.xml'],
      ['sharedStrings', 't.xml'],
      ['styles', 'f.xml'],
    ),
    'xl/book.xml': `<workbook xmlns:r="r">${settings}<sheets><sheet name="S" r:id="worksheet"/></sheets></workbook>`,
    'xl/s.xml': `<worksheet xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main">${sheet}</worksheet>`,
    'xl/t.xml': `<sst>${strings}</sst>`,
    'xl/f.xml': '<styleSheet><cellXfs><xf/><xf numFmtId="14"/></cellXfs></styleSheet>',
  });
  const workspace = scratchFolder();
  const python = process.platform === 'win32' ? 'python' : 'python3';
  execFileSync(python, ['-m', 'zipfile', '-c', join(workspace, 'a.xlsx'), '_rels', 'xl'], { cwd: parts });
  return workspace;
}

const stats = (workspace, args) => call('table-stats', { path: 'a.xlsx', ...args }, workspace);
const text = (words) => `<c t="inlineStr"><is><t>${words}</t></is></c>`;
const number = (value, formula = '') => `<c>${formula && `<f>${formula}</f>`}<v>${value}</v></c>`;
const rows = (...all) => `<sheetData>${all.map((cells) => `<row>${cells}</row>`).join('')}</sheetData>`;

suiteThatNeeds({ Python: hasPython }, 'table-stats on workbooks', () => {
  test('a report with a title, gaps, dates, formats and a total reads as its plain data', async () => {
    const day = (iso) => ({ value: new Date(iso), type: Date, format: 'dd/mm/yyyy' });
    const euros = (value) => ({ value, format: '#,##0.00 [$€-407]' });
    const share = (value) => ({ value, format: '0.0%' });
    const workspace = await written({
      Sales: [
        ['Sales report'],
        [],
        [null, 'Day', 'Share', 'Revenue'],
        [null, day('2024-03-01'), share(0.07), euros(1200.5)],
        [null, day('2024-01-05'), null, '1,000.25'],
        [null, 'Total', null, euros(2200.75)],
      ],
    });
    expect(await stats(workspace, { column: 'revenue' })).toMatchObject({
      count: 2,
      sum: 2200.75,
      unit: '€',
    });
    expect(await stats(workspace, { column: 'share' })).toMatchObject({ sum: 7, unit: '%', empty: 1 });
    expect(await stats(workspace, { column: 'day' })).toMatchObject({ min: '2024-01-05', max: '2024-03-01' });
  });

  test('the sheet is the one with the column, and is asked for when several have it', async () => {
    const workspace = await written({
      Cover: [['Prepared by us']],
      Q1: [
        ['revenue', 'cost'],
        [1, 5],
      ],
      Q2: [['revenue'], [2]],
    });
    expect(await stats(workspace, { column: 'cost' })).toMatchObject({ sheet: 'Q1', sum: 5 });
    await expect(stats(workspace, { column: 'revenue' })).rejects.toThrow(/Q1, Q2. Pass one as "sheet"/);
    expect((await stats(workspace, { column: 'revenue', sheet: 'q2' })).sum).toBe(2);
    await expect(stats(workspace, { sheet: 'Q3' })).rejects.toThrow(/The sheets are Cover, Q1, Q2/);
  });

  test('formulas count by their saved results, but for one that sums its own column', async () => {
    const sheet = rows(
      text('n'),
      number('0.30000000000000004', '0.1*3'),
      number(2),
      number(2.3, 'SUM(A2:A3)'),
    );
    expect(await stats(assembled(sheet), { column: 'n' })).toMatchObject({ count: 2, sum: 2.3, min: 0.3 });
  });

  test.each([
    ['<c><f>A2*2</f><v/></c>', /no saved result in row 3/],
    ['<c t="e"><v>#REF!</v></c>', /row 3, such as "#REF!"/],
  ])('%s is never taken for zero', async (cell, cause) => {
    await expect(stats(assembled(rows(text('n'), number(1), cell)), { column: 'n' })).rejects.toThrow(cause);
  });

  test('styled text is joined, without its phonetic guide', async () => {
    const strings = '<si><r><t>売</t></r><r><t>上</t></r><rPh><t>ウリアゲ</t></rPh></si>';
    const workspace = assembled(rows('<c t="s"><v>0</v></c>', number(4)), { strings });
    expect((await stats(workspace, { column: '売上' })).sum).toBe(4);
  });

  test('dates may count from 1904', async () => {
    const settings = '<workbookPr date1904="1"/>';
    const workspace = assembled(rows(text('day'), '<c s="1"><v>1.5</v></c>'), { settings });
    expect((await stats(workspace, { column: 'day' })).min).toBe('1904-01-02 12:00:00');
  });

  test('a merged label belongs to each of its rows, and a hidden row is counted and named', async () => {
    const sheet = rows(text('who') + text('n'), text('Ann') + number(1), `<c/>${number(2)}`);
    const merged = `${sheet.replace('<row><c/>', '<row hidden="1"><c/>')}<mergeCell ref="A2:A3"/>`;
    expect(await stats(assembled(merged), { column: 'n', group_by: 'who' })).toMatchObject({
      groups: [{ group: 'Ann', sum: 3 }],
      notes: [expect.stringMatching(/Hidden.*row 3/)],
    });
  });

  test('a file that was cut short is called damaged', async () => {
    const workspace = await written({ A: [['n'], [1]] });
    truncateSync(join(workspace, 'a.xlsx'), 300);
    await expect(stats(workspace, {})).rejects.toThrow(/damaged/);
  });
});
