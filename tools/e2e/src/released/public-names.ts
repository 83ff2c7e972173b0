// The names that programs outside the project rely on.
import type { DescEnum, DescFile, DescMessage, DescService } from '@bufbuild/protobuf';
import { createProgram } from '@hermes/cli';
import { configSchema } from '@hermes/config';
import { DEFINITIONS } from '@hermes/metrics';
import * as proto from '@hermes/proto';
import type { Command } from 'commander';
import * as z from 'zod';

/** For each command, route, configuration key, metric and message, the names within it, with spaces between. */
export type PublicNames = Record<string, string>;
type Entry = [name: string, members: unknown[]];

export async function publicNames(url: string): Promise<PublicNames> {
  const entries = [
    ...commandsUnder(createProgram(), 'hsr'),
    ...(await routesAt(url)),
    ...keysUnder(z.toJSONSchema(configSchema, { io: 'input' }) as Section, 'config'),
    ...Object.values(proto).flatMap((value) => protoNames(value as DescFile)),
    ...Object.entries(DEFINITIONS).map(([name, { labels }]): Entry => [`hermes_${name}`, [...labels]]),
  ];
  return Object.fromEntries(entries.map(([name, members]) => [name, members.join(' ')]));
}

function commandsUnder({ options, commands }: Command, name: string): Entry[] {
  const flags = options.flatMap(({ short, long }) => [short ?? [], long ?? []].flat());
  return [[name, flags], ...commands.flatMap((child) => commandsUnder(child, `${name} ${child.name()}`))];
}

async function routesAt(url: string): Promise<Entry[]> {
  const { paths } = (await (await fetch(`${url}/openapi.json`)).json()) as {
    paths: Record<string, Record<string, { parameters?: { name: string }[] }>>;
  };
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { parameters = [] }]): Entry => [
      `${method.toUpperCase()} ${path}`,
      parameters.map(({ name }) => name),
    ]),
  );
}

interface Section {
  properties?: Record<string, Section>;
  additionalProperties?: Section;
  enum?: string[];
}

function keysUnder(
  { properties, additionalProperties: each, enum: choices }: Section,
  name: string,
): Entry[] {
  if (choices) return [[name, choices]];
  const children = Object.entries(properties ?? each?.properties ?? {});
  if (children.length === 0) return [];
  return [
    [name, children.map(([key]) => key)],
    ...children.flatMap(([key, child]) => keysUnder(child, `${name}.${key}`)),
  ];
}

function protoNames(desc: DescFile | DescMessage | DescEnum | DescService): Entry[] {
  if (desc.kind === 'service') return [[desc.typeName, desc.methods.map(({ name }) => name)]];
  if (desc.kind !== 'message' && desc.kind !== 'enum') return [];
  const members = desc.kind === 'enum' ? desc.values : desc.fields;
  return [[desc.typeName, members.map(({ name, number }) => `${name}=${number}`)]];
}
