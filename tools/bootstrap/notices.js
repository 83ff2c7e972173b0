import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Writes the licence of each package whose code is in the bundles, as those licences ask.
 * @param {string} folder @param {import('esbuild').Metafile[]} bundles
 */
export function writeNotices(folder, bundles) {
  const inputs = bundles.flatMap(({ outputs }) =>
    Object.values(outputs).flatMap((o) => Object.keys(o.inputs)),
  );
  const homes = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...homes].map((home) => {
    const { name, version, license } = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
    const texts = readdirSync(home)
      .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
      .map((file) => readFileSync(join(home, file), 'utf8').trim());
    return [`${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n');
  });
  writeFileSync(
    join(folder, 'THIRD-PARTY-NOTICES.txt'),
    `${notices.sort().join(`\n\n${'='.repeat(80)}\n\n`)}\n`,
  );
}
