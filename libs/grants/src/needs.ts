import { create } from '@bufbuild/protobuf';
import { GrantSchema, type Grant, type Skill } from '@hermes/proto';
import { covers } from './allow-list.js';

/** What a skill declares and its grant lacks, if anything. */
export function unmetNeeds(skill: Skill, grant: Grant | undefined): Grant | undefined {
  const granted = (host: string): boolean => {
    const [, name = '', port = 443] = /^(.*?)(?::(\d+))?$/.exec(host) ?? [];
    return grant?.hosts.some((allowed) => covers(allowed, name, Number(port))) ?? false;
  };
  const hosts = skill.hosts.filter((host) => !granted(host));
  const secrets = skill.secrets.filter((name) => !grant?.secrets.includes(name));
  const declaredPackages = skill.packages !== undefined && !grant?.declaredPackages;
  if (hosts.length + secrets.length === 0 && !declaredPackages) return undefined;
  return create(GrantSchema, { hosts, secrets, declaredPackages });
}

/** The flags of `hsr skills grant` that give this, quoted for a shell. */
export function grantFlags({ hosts, secrets, declaredPackages, packages }: Grant): string {
  const flags = (flag: string, values: string[] = []): string[] =>
    values.map((value) => `${flag} ${shellWord(value)}`);
  return [
    ...[
      ...flags('--host', hosts),
      ...flags('--secret', secrets),
      ...(declaredPackages ? ['--packages'] : []),
    ],
    ...[...flags('--pip', packages?.pip), ...flags('--npm', packages?.npm)],
  ].join(' ');
}

export function shellWord(text: string): string {
  return /^[\w/.@:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function mergeGrants(a: Grant | undefined, b: Grant): Grant {
  const union = (x: string[] = [], y: string[] = []): string[] => [...new Set([...x, ...y])];
  // A later version of a package replaces the earlier, as both could not be installed.
  const latest = (x: string[] = [], y: string[] = []): string[] => [
    ...new Map([...x, ...y].map((spec) => [/^@?[\w./-]+/.exec(spec)?.[0].toLowerCase(), spec])).values(),
  ];
  return create(GrantSchema, {
    hosts: union(a?.hosts, b.hosts),
    secrets: union(a?.secrets, b.secrets),
    declaredPackages: a?.declaredPackages || b.declaredPackages,
    packages: {
      pip: latest(a?.packages?.pip, b.packages?.pip),
      npm: latest(a?.packages?.npm, b.packages?.npm),
    },
  });
}
