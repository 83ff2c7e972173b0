import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import axe from 'axe-core';
import { chromium, type Browser, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { hsr, SANDBOX, startHsr, type Running } from './harness.js';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
  .find(existsSync);

export const CHROMIUM = { Chromium: executablePath !== undefined };

export function launchBrowser(): Promise<Browser> {
  const offline = ['background-networking', 'component-update', 'sync', 'quic', 'gpu'].map(
    (what) => `--disable-${what}`,
  );
  return chromium.launch({
    executablePath,
    args: [...offline, '--no-first-run', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}

export interface OpenConsole {
  page: Page;
  url: string;
  server: Running;
  /** Runs `hsr` against the same gateway, and gives its output. */
  cli: (...args: string[]) => Promise<string>;
}

/** The built `hsr serve`, and a tab on it. The test fails if the page throws, breaks its policy or asks another host. */
export async function openConsole(
  browser: Browser,
  { skills = [], env = {} }: { skills?: string[]; env?: Record<string, string> } = {},
): Promise<OpenConsole> {
  const cwd = scratchFolder();
  const server = startHsr(cwd, ['serve', '--port', '0', ...skills.flatMap((path) => ['--skills', path])], {
    HERMES_SECURITY_AUTO_APPROVE: '',
    HERMES_SKILLS_SANDBOX: String(SANDBOX['a sandbox']),
    ...env,
  });
  const [, url = ''] = await server.printed(/Listening on (http:[^"]+)/);
  const page = await browser.newPage({ viewport: { width: 1360, height: 850 }, reducedMotion: 'reduce' });
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on(
    'console',
    (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()),
  );
  page.on('request', (request) => new URL(request.url()).origin !== url && faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);

  const cli = async (...args: string[]): Promise<string> => {
    const key = { HERMES_API_KEY: env.HERMES_ADMIN_KEY ?? '' };
    const { code, stdout, stderr } = await hsr(cwd, ['--url', url, ...args], key);
    if (code !== 0) throw new Error(stderr);
    return stdout;
  };
  return { page, url, server, cli };
}

/** What axe finds to be serious or critical, in both themes, once all has loaded. */
export async function barriersOn(page: Page): Promise<string[]> {
  await page.locator('[aria-busy="true"]').first().waitFor({ state: 'detached' });
  if (await page.evaluate('typeof axe === "undefined"')) await page.evaluate(axe.source);
  const found: string[] = [];
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const only = colorScheme === 'dark' ? "runOnly: ['color-contrast']" : '';
    const { violations } = await page.evaluate<axe.AxeResults>(
      `axe.run({ resultTypes: ['violations'], ${only} })`,
    );
    for (const { id, impact, nodes } of violations) {
      if (impact === 'serious' || impact === 'critical')
        found.push(`${id} (${colorScheme}): ${nodes[0]?.html}`);
    }
  }
  return found;
}
