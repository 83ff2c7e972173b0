import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { runPlan, runSkill } from '@hermes/scripted-model';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { apiSkills } from './api-skills.js';
import { barriersOn, CHROMIUM, launchBrowser, openConsole } from './browser.js';
import { scripted } from './harness.js';

const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const shows = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();
const visit = (page: Page, name: string) => page.getByRole('navigation').getByRole('link', { name }).click();
const guide = (name: string, description: string, body = 'Do it.') => ({
  [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: ${JSON.stringify(description)}\n---\n${body}\n`,
});
const delta = (content: string, reason?: string) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason: reason }] })}\n\n`;

async function ask(page: Page, text: string): Promise<void> {
  await button(page, 'Send').waitFor();
  await page.getByRole('textbox', { name: 'Message' }).fill(text);
  await button(page, 'Send').click();
}

async function tabTo(page: Page, target: Locator): Promise<void> {
  await target.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press('Tab');
    if (await target.evaluate((element) => element === document.activeElement)) return;
  }
  throw new Error(`Tab never reached ${target}.`);
}

suiteThatNeeds(CHROMIUM, 'the console', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser.close());

  test('a turn takes attachments, gives files, and is explained, also after a reload', async () => {
    const model = await scripted([
      runPlan(
        { skill: 'read-file', as: 'notes', arguments: { path: 'notes.txt' } },
        { skill: 'write-file', after: ['notes'], arguments: { path: 'copy.txt', content: 'a copy' } },
      ),
      'I made **a copy**.',
    ]);
    const { page } = await openConsole(browser, { env: { ...model.env, HERMES_SECURITY_AUTO_APPROVE: '*' } });
    await shows(page, 'What do you need done?');
    const file = { name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('the attached words') };
    await page.locator('input[type=file]').setInputFiles(file);
    await ask(page, 'read the file notes.txt and save a copy to a file');

    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Download copy.txt').click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8')).toBe('a copy');
    expect(JSON.stringify(model.requests[1])).toContain('the attached words');
    const beside = page.getByRole('complementary');
    const explained = await beside.innerText();
    for (const part of [
      /Sent in 2 model calls/,
      /With all \d+ skills/,
      /read-file\s+from (memory|cache|store)/,
      /threshold/,
      /write-file after notes/,
      /System\s+[1-9]/,
    ])
      expect(explained).toMatch(part);
    expect(await barriersOn(page)).toEqual([]);

    await page.reload();
    await shows(beside, 'Skills considered');
    expect(await beside.innerText()).toBe(explained.replace(/\s+by the model/, ''));

    await page.setViewportSize({ width: 390, height: 800 });
    await beside.waitFor({ state: 'detached' });
    await page.getByRole('button', { name: /tokens sent/ }).click();
    await shows(page.getByRole('article'), 'Skills considered');
  });

  test('an answer streams, goes on behind another page, can be stopped, and is retried after a failure', async () => {
    let open: ServerResponse | undefined;
    const begin = (words: string) => (response: ServerResponse) =>
      void (open = response).writeHead(200, { 'content-type': 'text/event-stream' }).write(delta(words));
    const refuse = (response: ServerResponse) =>
      void response.writeHead(400).end('{"error":{"message":"Not today."}}');
    const model = await scripted([begin('The first half '), begin('Never ending '), refuse, 'It worked.']);
    const { page, server } = await openConsole(browser, { env: model.env });

    await ask(page, 'tell me a story');
    await shows(page, 'The first half');
    await visit(page, 'Skills');
    await shows(page, 'calculator');
    open?.end(`${delta('and the second.', 'stop')}data: [DONE]\n\n`);
    await visit(page, 'Chat');
    await shows(page, 'The first half and the second.');

    await ask(page, 'tell me a longer one');
    await shows(page, 'Never ending');
    await Promise.all([once(open!, 'close'), page.keyboard.press('Escape')]);
    await shows(page, 'Stopped.');

    await ask(page, 'one more');
    await shows(page.getByRole('alert'), 'Not today.');
    await button(page, 'Try again').click();
    await shows(page, 'It worked.');

    server.child.kill('SIGKILL');
    await server.done;
    await visit(page, 'Sessions');
    await shows(page.getByRole('alert'), 'The gateway cannot be reached');
  });

  test('a call waits for approval, in the chat or on the runtime page, and a denied one never runs', async () => {
    const { files, sent } = await apiSkills({
      drop: { effect: 'destructive', description: 'Drop a table.' },
    });
    const model = await scripted(
      ['a', 'b', 'c'].flatMap((table) => [runSkill('drop', { table }), `Over: ${table}.`]),
    );
    const { page } = await openConsole(browser, { skills: [scratchFolder(files)], env: model.env });
    const card = page.getByRole('group', { name: 'Approval' });

    await ask(page, 'drop table a');
    await shows(card, '"table": "a"');
    expect(await barriersOn(page)).toEqual([]);
    expect(sent).toEqual([]);
    await button(card, 'Approve').click();
    await shows(page, 'Over: a.');
    await shows(page.getByRole('complementary'), 'among the best');

    await ask(page, 'drop table b');
    await shows(card, '"table": "b"');
    await page.reload();
    await button(card, 'Deny').click();
    await page.getByRole('article').last().getByRole('img', { name: 'failed' }).waitFor();
    await shows(page, 'Over: b.');

    await ask(page, 'drop table c');
    await shows(card, '"table": "c"');
    await visit(page, 'Runtime');
    await button(region(page, 'Pending approvals'), 'Approve').click();
    await shows(page, 'No call is waiting');
    await visit(page, 'Chat');
    await button(card, 'Continue').click();
    await shows(page, 'Over: c.');
    expect(sent.map(([, args]) => args)).toEqual([{ table: 'a' }, { table: 'c' }]);
  });

  test('markup in skills, requests and answers stays text, and nothing is fetched from another host', async () => {
    let fetched = 0;
    const other = createServer((_request, response) => response.end(String(++fetched)));
    await once(other.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void other.close());
    const host = `http://127.0.0.1:${(other.address() as { port: number }).port}`;
    const tag = `<img src="${host}/a" onerror="document.title='ran'">`;
    const markup = [
      `A widget ${tag} with **bold** words.`,
      "<script>document.title='ran'</script>",
      `![pixel](${host}/b) [script](javascript:alert(1)) [data](data:text/html,x) [ours](/v1/skills) [safe](${host}/c)`,
      `| Cell |\n| - |\n| <iframe src="${host}/d"></iframe> |`,
    ].join('\n\n');
    const model = await scripted([markup]);
    const { page, url } = await openConsole(browser, {
      skills: [scratchFolder(guide('widget', `A widget ${tag}`, markup))],
      env: model.env,
    });
    const expectText = async (): Promise<void> => {
      await shows(page.getByRole('main'), '<img src=');
      expect(await page.locator('main :is(img, script, iframe)').count()).toBe(0);
    };
    const expectMarkdown = async (): Promise<void> => {
      const prose = page.locator('.prose');
      await shows(prose.getByRole('cell'), '<iframe');
      await expectText();
      expect(await prose.locator('strong').allInnerTexts()).toEqual(['bold']);
      expect(await prose.getByRole('link').allInnerTexts()).toEqual(['Image: pixel', 'safe']);
    };

    await ask(page, `${tag} widget`);
    await expectMarkdown();
    await shows(page, 'Skills considered');
    for (const name of ['Sessions', 'Audit', 'Skills']) {
      await visit(page, name);
      await page.getByRole('heading', { name, exact: true }).waitFor();
      await expectText();
    }
    await page.getByRole('link', { name: 'widget', exact: true }).click();
    await expectMarkdown();
    expect([await page.title(), fetched]).toEqual(['widget · Hermes', 0]);
    const policy = (await fetch(`${url}/console`)).headers.get('content-security-policy');
    expect(policy).toMatch(/^default-src 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|http/);
  });

  test('among 10,000 skills, one is found, read and explained by keyboard alone', async () => {
    const catalog = Array.from({ length: 10_000 }, (_, i) => ({
      name: `report-${i}`,
      description: `Make report ${i}.`,
    }));
    const file = join(scratchFolder({ 'reports.json': JSON.stringify(catalog) }), 'reports.json');
    const folder = scratchFolder({
      ...guide('water-plants', 'Look after the greenhouse.', 'Use the green can.'),
      'odd/skill.yaml': 'name: odd\n',
    });
    const { page } = await openConsole(browser, { skills: [file, folder] });
    const { keyboard } = page;
    const rows = page.getByRole('table', { name: 'Skills' }).getByRole('link');
    const press = async (target: Locator) => (await tabTo(page, target), keyboard.press('Enter'));

    await press(page.getByRole('link', { name: 'Skills' }));
    await shows(page, '10,002 skills');
    await rows.first().waitFor();
    expect(await rows.count()).toBe(50);
    await press(button(page, 'With warnings'));
    await expect.poll(() => rows.allInnerTexts(), { timeout: 30_000 }).toEqual(['odd']);
    await keyboard.press('Shift+Tab');
    await keyboard.press('Enter');
    for (const [query, first] of [
      ['ort-9999', 'report-9999'],
      ['greenhouse', 'water-plants'],
    ] as const) {
      await keyboard.press('/');
      await keyboard.press('ControlOrMeta+a');
      await keyboard.type(query);
      await shows(rows.first(), first);
      await page.getByRole('heading', { name: 'Skills' }).focus();
    }
    await press(rows.first());
    await shows(page, 'Use the green can.');
    expect(await barriersOn(page)).toEqual([]);

    await press(page.getByRole('link', { name: 'Try in the playground' }));
    await shows(page, 'See how a request is routed');
    await keyboard.press('/');
    await keyboard.type('make report 77');
    await shows(page, 'Ranked too low');
    await shows(page, 'No word of the request matches it');
    await press(button(page, 'Why? report-77'));
    await shows(page, /report-77 is (described|named)/);
    expect(await barriersOn(page)).toEqual([]);

    await visit(page, 'Skills');
    await button(page, 'Next').click();
    await rows.getByText('odd').waitFor({ state: 'detached' });
    await button(page, 'Previous').click();
    await shows(rows, 'odd');
  });

  test('versions are compared, served as a canary, promoted and rolled back', async () => {
    const { page, cli } = await openConsole(browser);
    for (const words of ['Say hello.', 'Say <b>good day</b>.'])
      await cli('publish', scratchFolder(guide('greet', 'Greet.', words)));
    const confirm = (verb: string) => button(page.getByRole('dialog'), verb).click();

    await visit(page, 'Skills');
    await button(page, 'Releases').click();
    await page.getByRole('table', { name: 'Releases' }).getByRole('link', { name: 'default/greet' }).click();
    await shows(region(page, 'Changes'), '+Say <b>good day</b>.');
    await button(page, 'Roll back to v1').click();
    expect(await barriersOn(page)).toEqual([]);
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await page.keyboard.press('Enter');
    await confirm('Roll back');
    await shows(page, 'v1 serves everyone.');

    await button(page, 'Canary: v2').click();
    await page.getByLabel('Percent of users').fill('25');
    await confirm('Serve');
    await shows(page, 'canary at 25%');
    expect(await barriersOn(page)).toEqual([]);
    await button(page, 'Promote').click();
    await confirm('Promote');
    await shows(page, 'v2 serves everyone.');
    await button(page, 'Roll back to v1').waitFor();
  });

  test('the runtime, sessions, memories and audit show what was done, and are searchable', async () => {
    const { page, cli } = await openConsole(browser);
    const search = (text: string) => page.getByRole('searchbox').first().fill(text);
    await ask(page, 'what is 17*23');
    await shows(page.getByRole('article'), '391');
    await page.getByRole('link', { name: 'New chat' }).click();
    await shows(page, 'What do you need done?');
    await ask(page, 'Remember that my editor is Helix');
    await shows(page, 'No model call');
    const line = JSON.stringify({ skill: 'calculator', arguments: { expression: '1+1' } });
    await cli('batch', 'submit', join(scratchFolder({ 'sums.jsonl': `${line}\n${line}\n` }), 'sums.jsonl'));

    await visit(page, 'Runtime');
    await shows(region(page, 'Memory tier'), /of 3 calls/);
    await shows(region(page, 'In memory'), 'calculator');
    await shows(region(page, 'Latency by stage'), /^Turn/);
    await shows(region(page, 'Tokens by team'), 'default');
    await shows(region(page, 'Batches'), '2 of 2');
    expect(await barriersOn(page)).toEqual([]);

    await visit(page, 'Memories');
    await shows(page, 'Helix');
    expect(await barriersOn(page)).toEqual([]);
    await search('penguins');
    await shows(page, 'Those words recall nothing');
    await search('which editor do I use');
    await button(page, 'Forget').click();
    await shows(page, 'You can still restore it');
    await button(page, 'Forgotten').click();
    await button(page, 'Restore').click();
    await shows(page, 'Nothing has been forgotten');

    await visit(page, 'Sessions');
    await shows(page, 'Helix');
    expect(await barriersOn(page)).toEqual([]);
    await search('391');
    await page.getByText('Helix').waitFor({ state: 'detached' });
    await button(page, 'Delete what is 17*23').click();
    await button(page.getByRole('dialog'), 'Delete').click();
    await shows(page, 'No session matches');

    await visit(page, 'Audit');
    await shows(page, 'calculator');
    expect(await barriersOn(page)).toEqual([]);
    await search('delete');
    await page.getByText('calculator').first().waitFor({ state: 'detached' });
    await shows(page, 'action: delete');
    await button(page, 'Verify the chain').click();
    await shows(page, 'The chain is intact');
  });

  test('with keys it asks for one, shows what that key may see, and asks again once it is revoked', async () => {
    const { page, url, cli } = await openConsole(browser, {
      env: { HERMES_ADMIN_KEY: 'a-long-first-admin-secret' },
    });
    const [secret = ''] = (await cli('keys', 'create', '--user', 'ci', '--team', 'search'))
      .trim()
      .split('\n');
    const signIn = async (key: string): Promise<void> => {
      await page.getByLabel('API key or token').fill(key);
      await page.keyboard.press('Enter');
    };
    expect((await fetch(`${url}/console/caller`)).status).toBe(401);
    await signIn('wrong');
    await shows(page.getByRole('alert'), 'unknown or revoked');
    expect(await barriersOn(page)).toEqual([]);

    await signIn(secret);
    await visit(page, 'Runtime');
    await shows(page, 'No batches yet');
    expect(await page.getByText('Memory tier').count()).toBe(0);
    await page.getByRole('button', { name: /^Theme: system/ }).click();
    await page.getByRole('button', { name: /^Theme: light/ }).click();
    await page.reload();
    await shows(page.getByRole('banner'), 'search');
    expect(await page.evaluate('getComputedStyle(document.body).colorScheme')).toBe('dark');

    const [id = ''] = /(?<="id": ?")[^"]+/.exec(await cli('keys', 'list', '--json')) ?? [];
    await cli('keys', 'revoke', id);
    await shows(page, 'Your key or token is no longer accepted.');
  });
});
