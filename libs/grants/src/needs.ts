import { create } from '@bufbuild/protobuf';
import { GrantSchema, type Grant } from '@hermes/proto';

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
