// Keeps `ingest_url` off the user's own machine and network.

import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP, isIPv6, type Socket } from 'node:net';
import { Failure } from '../host/failure.ts';
import { networkCause } from '../host/network.ts';
import { parseHostname } from './preferences.ts';

type Resolver = (hostname: string) => Promise<string[]>;

export interface AddressRules {
  /** The setting `allow-private`. */
  allowed?: string;
  resolve?: Resolver;
}

// The ranges that IANA's special-purpose registries list as not globally reachable, plus multicast and IPv4 tunnels.
const ranges = `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
  ::/96 ::ffff:0:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/9 ff00::/8`;
const privateRanges = new BlockList();
for (const [address = '', bits] of ranges.split(/\s+/).map((range) => range.split('/'))) {
  privateRanges.addSubnet(address, Number(bits), isIPv6(address) ? 'ipv6' : 'ipv4');
  // Block the NAT64 form of each IPv4 range too. BlockList already handles ::ffff:a.b.c.d.
  if (!isIPv6(address)) privateRanges.addSubnet(`64:ff9b::${address}`, 96 + Number(bits), 'ipv6');
}

const systemResolver: Resolver = async (name) => (await lookup(name, { all: true })).map(({ address }) => address);

export function isPrivateAddress(address: string): boolean {
  return !isIP(address) || privateRanges.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

/** Makes a request to a host, unless that leads to a private address which the user has not allowed. */
export async function guarded<Result>(
  { hostname }: URL,
  { allowed = '', resolve = systemResolver }: AddressRules,
  request: () => Promise<Result>,
): Promise<Result> {
  const names = allowed.split(',').map(parseHostname);
  if (names.includes('all') || names.includes(hostname)) return request();
  const allow = `the user can run: mcprig memory settings allow-private ${[allowed, hostname].filter(Boolean).join()}`;
  const isRefused = (address: string): boolean =>
    isPrivateAddress(address) && !names.includes(parseHostname(isIPv6(address) ? `[${address}]` : address) ?? '');
  const refusal = (address: string): Failure =>
    new Failure('memory', `${hostname} leads to the private address ${address}.`, `To allow it, ${allow}`);

  const bare = hostname.replace(/^\[|\]$/g, '');
  const addresses = isIP(bare)
    ? [bare]
    : await resolve(bare).catch((error) => {
        const fix = `Check the address. If only a proxy knows the name, ${allow}`;
        throw new Failure('memory', `${hostname} could not be looked up: ${networkCause(error)}.`, fix);
      });
  const refused = addresses.find(isRefused);
  if (refused !== undefined) throw refusal(refused);

  // `fetch` resolves the name again and may get another address, so check each socket's lookup before it connects.
  let late: Failure | undefined;
  const watch = (message: unknown): void => {
    const { socket } = message as { socket: Socket };
    socket.on('lookup', (error, address, _, name) => {
      if (error || name !== bare || !isRefused(address)) return;
      late = refusal(address);
      socket.destroy(late);
    });
  };
  subscribe('net.client.socket', watch);
  try {
    return await request();
  } catch (error) {
    throw late ?? error;
  } finally {
    unsubscribe('net.client.socket', watch);
  }
}
