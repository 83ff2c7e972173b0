import * as z from 'zod';
import { configSchema } from './schema.js';

/** A configuration before it is checked. */
export type Raw = Record<string, unknown>;

export interface Key {
  path: string[];
  type: string;
  isPath: boolean;
}

interface Node {
  type?: string;
  path?: boolean;
  properties?: Record<string, Node>;
}

function keysUnder(node: Node, path: string[]): Key[] {
  if (!node.properties) return [{ path, type: node.type ?? 'string', isPath: node.path === true }];
  return Object.entries(node.properties).flatMap(([name, child]) => keysUnder(child, [...path, name]));
}

/** Every key that holds a value, read off the schema. */
export const KEYS = keysUnder(z.toJSONSchema(configSchema, { io: 'input' }) as Node, []);

export function isSection(value: unknown): value is Raw {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function getAt(raw: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((node, name) => (isSection(node) ? node[String(name)] : undefined), raw);
}

export function setAt(raw: Raw, [name = '', ...rest]: string[], value: unknown): void {
  if (rest.length === 0) raw[name] = value;
  else if (isSection((raw[name] ??= {}))) setAt(raw[name], rest, value);
}
