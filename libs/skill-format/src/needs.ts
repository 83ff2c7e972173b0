import { create } from '@bufbuild/protobuf';
import { PackagesSchema, type Skill, type SkillPackage } from '@hermes/proto';
import { isRecord } from './json.js';
import { MAX_NEEDS } from './limits.js';
import { asScope, collect, type Scope } from './metadata.js';
import { LARGE_ASSET_BYTES } from './package.js';
import { decodeText } from './text.js';
import { SkillError, warning } from './warning.js';

const MAX_CHARS = 300;
/** A name and versions. Paths, URLs and options are left out: they would choose where a package comes from. */
const PIP = /^[a-z\d][\w.-]*(\[[\w, -]+\])? *([<>=!~][\w.*+!<>=~, -]+)?(;[\w.<>=!~'"() -]+)?$/i;
const NPM = /^(@[\w.-]+\/)?[a-z\d][\w.-]*(@[\w^~<>=*][\w.^~<>=*|+ -]*)?$/i;
/** Variables that the sandbox sets, or that would change how it starts. */
const RESERVED =
  /^(PATH|HOME|LANG|TZ|SKILL_DIR|WORKSPACE|NODE_(OPTIONS|PATH)|(LD|DYLD)_.*|PYTHON.*|.*_PROXY)$/i;

/** What a skill can need. Each gives its text in the usual form, or nothing if it is not of that kind. */
export const NEED_FORMS = {
  host(text: string): string | undefined {
    const [, any = '', name = '', port] =
      /^(?:https?:\/\/)?(\*\.|\*(?=$|:))?([^/:[*@]*|\[[\da-f:.]+\])(?::(\d{1,5}))?(?:\/.*)?$/i.exec(text) ??
      [];
    // As a URL would read it, so that other spellings of an address are the same address.
    const hostname = URL.canParse(`http://${name}`)
      ? new URL(`http://${name}`).hostname.replace(/\.$/, '')
      : '';
    if (text.length > MAX_CHARS || (any !== '*' && !/^(\w[\w.-]*|\[.*\])$/.test(hostname))) return undefined;
    return `${any}${hostname}${port ? `:${Number(port)}` : ''}`;
  },
  secret: (text: string) => (/^[a-z_]\w{0,127}$/i.test(text) && !RESERVED.test(text) ? text : undefined),
  pip: (text: string) => (text.length <= MAX_CHARS && PIP.test(text) ? text : undefined),
  npm: (text: string) => (text.length <= MAX_CHARS && NPM.test(text) ? text : undefined),
} satisfies Record<string, (text: string) => string | undefined>;

export const NEED_NAMES = {
  host: 'a host, such as api.example.com, *.example.com or example.com:8443',
  secret: 'the name of an environment variable that a secret may have',
  pip: "a Python package's name and versions",
  npm: "an npm package's name and versions",
};

/** Fills in the hosts, secrets and packages that a skill asks for, in our keys or in those of other agents. */
export function readNeeds(skill: Skill, scopes: Scope[], pkg: SkillPackage): void {
  const under = (...keys: string[]): Scope[] =>
    scopes.flatMap((scope) => keys.map((key) => asScope(scope[key])));
  const listed = (key: string): Scope[] => scopes.flatMap((scope) => [scope[key]].flat().filter(isRecord));
  const installs = (...kinds: string[]): string[] =>
    collect(
      listed('install').filter(({ kind }) => kinds.includes(kind as string)),
      ['package'],
    );
  const valid = (kind: keyof typeof NEED_FORMS, texts: string[], file = skill.source): string[] => {
    if (texts.length > MAX_NEEDS)
      throw new SkillError(
        file,
        1,
        `a skill names at most ${MAX_NEEDS} hosts, secrets or packages of a kind`,
      );
    const forms = texts.map((text) => NEED_FORMS[kind](text));
    for (const text of texts.filter((_, i) => !forms[i]))
      skill.warnings.push(
        warning(file, 1, `${JSON.stringify(text.slice(0, 80))} is ignored, as it is not ${NEED_NAMES[kind]}`),
      );
    return [...new Set(forms.filter((form) => form !== undefined))];
  };
  const inFiles = (kind: 'pip' | 'npm', name: string, read: (text: string) => string[]): string[] =>
    pkg.files
      // A large asset has no content here once it is published, and a skill must parse the same everywhere.
      .filter(({ path, size }) => [name, `scripts/${name}`].includes(path) && size <= LARGE_ASSET_BYTES)
      .flatMap(({ path, content }) => valid(kind, read(decodeText(content ?? new Uint8Array()).text), path));

  const packages = under('packages', 'dependencies', 'requires');
  const python = scopes.map(({ dependencies }) => ({ pip: isRecord(dependencies) ? [] : dependencies }));
  skill.hosts = valid('host', collect(scopes, ['hosts'], /[,\s]/));
  skill.secrets = valid('secret', [
    ...collect(scopes, ['secrets', 'primary_env'], /[,\s]/),
    ...collect(under('requires', 'prerequisites'), ['env', 'env_vars'], /[,\s]/),
    ...collect(listed('required_environment_variables'), ['name']),
  ]);
  const pip = [
    ...valid('pip', [...collect(packages, ['pip']), ...installs('uv', 'pip')]),
    // Some authors list tools or other skills under this key, so what is no package is no mistake.
    ...collect(python, ['pip'], /,(?! *[<>=!~])/)
      .filter(NEED_FORMS.pip)
      .slice(0, MAX_NEEDS),
    ...inFiles('pip', 'requirements.txt', requirementLines),
  ];
  const vendored = skill.files.some((path) => /^(scripts\/)?node_modules\//.test(path));
  const npm = [
    ...valid('npm', [...collect(packages, ['npm']), ...installs('node', 'npm')]),
    ...(vendored ? [] : inFiles('npm', 'package.json', npmDependencies)),
  ];
  if (pip.length + npm.length > 0)
    skill.packages = create(PackagesSchema, { pip: [...new Set(pip)], npm: [...new Set(npm)] });
}

function requirementLines(text: string): string[] {
  return text
    .split('\n')
    .map((line) => (line.split(/#|--hash=|\\$/)[0] ?? '').trim())
    .filter(Boolean);
}

function npmDependencies(json: string): string[] {
  try {
    const { dependencies } = JSON.parse(json) as Scope;
    return Object.entries(isRecord(dependencies) ? dependencies : {}).map(
      ([name, range]) => `${name}@${String(range) || '*'}`,
    );
  } catch {
    return []; // Node reports it when the code runs.
  }
}
