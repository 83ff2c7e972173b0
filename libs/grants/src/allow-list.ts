import type { LookupAddress } from 'node:dns';
import { HermesError } from '@hermes/errors';
import ipaddr from 'ipaddr.js';

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

export interface Network {
  /** Ranges that a name may resolve to, private as they are. */
  privateNetworks: string[];
  resolve?: Resolver;
}

/** All of IPv6 that is routed on the internet. */
const GLOBAL_V6 = ipaddr.parseCIDR('2000::/3');
/** A cloud's own services, at an address that looks public. */
const AZURE_PLATFORM = '168.63.129.16';

function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address.range() !== 'unicast' || address.toString() === AZURE_PLATFORM) return false;
  return address.kind() === 'ipv4' || address.match(GLOBAL_V6);
}

function nameOf(host: string): string {
  return host.replace(/:\d+$/, '').replace(/^\[|\]$/g, '');
}

/** Whether a host says by itself, with no lookup, that it is on this machine or a private network. */
export function isPrivateHost(host: string): boolean {
  const name = nameOf(host);
  return name === 'localhost' || (ipaddr.isValid(name) && !isPublicAddress(name));
}

/** `hostname` is as a URL gives it. A wildcard covers no private host: that must be named. */
export function covers(allowed: string, hostname: string, port: number): boolean {
  const [, name = '', only] = /^(.*?)(?::(\d+))?$/.exec(allowed) ?? [];
  if (only && Number(only) !== port) return false;
  return name.startsWith('*')
    ? hostname.endsWith(name.slice(1)) && !isPrivateHost(hostname)
    : name === hostname;
}

/**
 * The addresses at which a skill may reach a host. Throws `forbidden`, with `details.host` where a grant
 * would help. A name that is not allowed is not even looked up, as a lookup can carry data out.
 */
export async function admit(
  target: { hostname: string; port: number },
  allowed: { hosts: string[]; /** The operator's own, wherever they resolve to. */ trusted?: string[] },
  {
    privateNetworks,
    resolve = async (name) => (await import('node:dns/promises')).lookup(name, { all: true }),
  }: Network,
): Promise<LookupAddress[]> {
  const [hostname, port] = [target.hostname.replace(/\.$/, ''), target.port];
  const among = (hosts: string[] = []): boolean => hosts.some((host) => covers(host, hostname, port));
  const trusted = among(allowed.trusted);
  if (!trusted && !among(allowed.hosts)) {
    const host = port === 80 || port === 443 ? hostname : `${hostname}:${port}`;
    const where = isPrivateHost(host) ? ', a private address,' : '';
    throw new HermesError('forbidden', `The host ${host}${where} is not granted.`, { details: { host } });
  }

  const name = nameOf(hostname);
  const addresses = ipaddr.isValid(name)
    ? [{ address: name, family: name.includes(':') ? 6 : 4 }]
    : await resolve(name);
  const ranges = { listed: privateNetworks.map((range) => ipaddr.parseCIDR(range)) };
  const reachable = ({ address }: LookupAddress): boolean =>
    isPublicAddress(address) || ipaddr.subnetMatch(ipaddr.process(address), ranges, 'other') === 'listed';
  if (trusted || isPrivateHost(hostname) || addresses.every(reachable)) return addresses;
  throw new HermesError(
    'forbidden',
    `${hostname} resolves to a private address that is not in skills.private_networks.`,
  );
}
