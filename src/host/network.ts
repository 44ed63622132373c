import path from 'node:path';
import type { SecureContext } from 'node:tls';
import { attempt, errorCode } from './failure.ts';
import { type Host, variable } from './host.ts';
import { memoize } from './memo.ts';
import { MiB, namesIn, readBytes } from './read.ts';
/** The variables that say how to get through a company's network. */
export const networkVariables: RegExp = /^(?:(?:https?|no)_proxy|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** `fetch` through this host's proxy, with the system's certificates. It has no time limit of its own. */
export function fetchFor(host: Host): Fetch {
  return async (url, init) => {
    const { protocol, href } = new URL(url);
    // Plain HTTP to loopback may carry a key, which must not leave this machine.
    const route = protocol === 'http:' && isPrivateChannel(href) ? 'loopback' : protocol;
    return fetch(url, { ...init, dispatcher: await dispatcherFor(host, route) } as RequestInit);
  };
}

/** Whether nobody on the way can read or change what is sent to this address. */
export function isPrivateChannel(url: string): boolean {
  return /^https:|^http:\/\/(?:[^/\\?#@]*@)?(?:localhost|127\.[\d.]+|\[::1\])(?::\d+)?(?:[/?]|$)/i.test(url);
}

/** Why a request got no answer: the system's code, such as ECONNREFUSED, or else a message. */
export function networkCause(error: unknown): string {
  const { cause, message } = error as Error;
  // The library's message would quote the value.
  if (/invalid header value/.test(message)) return 'a header value has several lines, but must be a single line';
  return cause instanceof Error ? networkCause(cause) : (/^[A-Z_]+$/.exec(errorCode(error) ?? '')?.[0] ?? message);
}

function proxiesFor(host: Host, route: string): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> {
  const setting = (name: string): string =>
    route === 'loopback' ? '' : (variable(host, name) ?? variable(host, name.toUpperCase()) ?? '');
  // As curl does, treat a proxy with no scheme as an HTTP proxy.
  const proxy = (name: string): string => setting(name).replace(/^(?!\w+:\/\/)(?=.)/, 'http://');
  return { httpProxy: proxy('http_proxy'), httpsProxy: proxy('https_proxy'), noProxy: setting('no_proxy') };
}

const dispatcherFor = memoize(async (host: Host, route: string) => {
  const { EnvHttpProxyAgent } = await import('./proxy-agent.ts');
  const proxies = proxiesFor(host, route);
  const tls = `${route} ${proxies.httpProxy}`.includes('https:') ? await trustedCertificates(host) : {};
  return new EnvHttpProxyAgent({
    ...proxies,
    connect: tls,
    requestTls: tls,
    proxyTls: tls,
    proxyTunnel: route === 'https:',
    // A tool call may take long, and an event stream may be silent.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
});

async function trustedCertificates(host: Host): Promise<{ secureContext: SecureContext }> {
  const { default: tls } = await import('node:tls');
  const folder = variable(host, 'SSL_CERT_DIR') ?? '';
  const files = [
    ...['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS'].flatMap((name) => variable(host, name) ?? []),
    ...namesIn(folder).map((name) => path.join(folder, name)),
  ];
  const named = files.flatMap((file) => attempt(() => readBytes(file, 16 * MiB)) ?? []);
  // Node 20 cannot list the system's certificates.
  const ca = [...new Set([...tls.rootCertificates, ...(tls.getCACertificates?.('system') ?? [])]), ...named];
  return { secureContext: tls.createSecureContext({ ca }) };
}
