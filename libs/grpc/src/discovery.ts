import { lookup } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { HermesError } from '@hermes/errors';

export interface Address {
  /** "ip:port". */
  target: string;
  /** The name that it was found under, which its certificate must bear. */
  name: string;
}

export type Resolver = (host: string) => Promise<string[]>;

const HOST_AND_PORT = /^(?:\[(?<ip>.+)\]|(?<host>[^:/\s]+)):(?<port>\d+)$/;
const byDns: Resolver = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

export function checkPlaces(places: string[], key: string): string[] {
  const wrong = places.find((place) => !place.startsWith('file:') && !HOST_AND_PORT.test(place));
  if (wrong === undefined && places.length > 0) return places;
  throw new HermesError(
    'invalid_config',
    `${key} needs "host:port" or "file:PATH"${wrong ? `, not "${wrong}"` : ''}.`,
  );
}

/** The replicas behind one configured place, as of now. */
export async function addressesAt(place: string, resolve = byDns): Promise<Address[]> {
  if (place.startsWith('file:')) {
    const lines = (await readFile(place.slice('file:'.length), 'utf8'))
      .split(/\s+/)
      .filter((line) => HOST_AND_PORT.test(line));
    return (await Promise.all(lines.map((line) => addressesAt(line, resolve)))).flat();
  }
  const { ip = '', host: name = ip, port } = HOST_AND_PORT.exec(place)?.groups ?? {};
  return (await resolve(name)).map((found) => ({
    name,
    target: `${isIPv6(found) ? `[${found}]` : found}:${port}`,
  }));
}
