import { create } from '@bufbuild/protobuf';
import { RequirementsSchema, type Requirements } from '@hermes/proto';
import { normalKey, parseJson5, type Fields } from './fields.js';
import { isRecord } from './json.js';
import { nestsTooDeep } from './limits.js';

export type Scope = Record<string, unknown>;

const PLATFORMS: Record<string, string> = {
  macos: 'darwin',
  mac: 'darwin',
  osx: 'darwin',
  windows: 'win32',
  win: 'win32',
};

/** The places where agents keep the same hints: the top level, `metadata`, and `metadata.<agent>`. */
export function hintScopes(fields: Fields): Scope[] {
  const top = Object.fromEntries([...fields].map(([key, field]) => [key, field.value]));
  const metadata = asScope(top.metadata);
  return [top, metadata, ...Object.values(metadata).map(asScope)];
}

/** The strings under any of `keys`, in any scope. `separator` splits a list that was written as one string. */
export function collect(scopes: Scope[], keys: string[], separator?: RegExp): string[] {
  const found = scopes.flatMap((scope) => keys.flatMap((key) => strings(scope[key], separator)));
  return [...new Set(found)];
}

export function requirementsOf(scopes: Scope[]): Requirements {
  const needs = scopes.flatMap((scope) => [asScope(scope.requires), asScope(scope.prerequisites)]);
  const platforms = collect(scopes, ['platforms', 'os'], /[,\s]/).map((name) => name.toLowerCase());
  return create(RequirementsSchema, {
    platforms: platforms.some((name) => name === 'any' || name === 'all')
      ? []
      : platforms.map((name) => (Object.hasOwn(PLATFORMS, name) ? (PLATFORMS[name] ?? name) : name)),
    programs: collect(needs, ['bins', 'commands'], /[,\s]/),
    anyPrograms: collect(needs, ['any_bins'], /[,\s]/),
  });
}

export function asScope(value: unknown): Scope {
  const parsed = typeof value === 'string' ? parseJson5(value.trim()) : value;
  if (!isRecord(parsed) || nestsTooDeep(parsed)) return {};
  return Object.fromEntries(Object.entries(parsed).map(([key, item]) => [normalKey(key), item]));
}

function strings(value: unknown, separator?: RegExp): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => strings(item));
  if (typeof value === 'number') return [String(value)];
  // An unquoted list item with a colon in it, which YAML reads as a mapping.
  if (isRecord(value) && Object.keys(value).length === 1) {
    return Object.entries(value).flatMap(([key, item]) =>
      typeof item === 'string' ? [`${key}: ${item}`] : [],
    );
  }
  if (typeof value !== 'string') return [];
  return (separator ? value.split(separator) : [value]).map((item) => item.trim()).filter(Boolean);
}
