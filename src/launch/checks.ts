import { errorCode } from '../host/failure.ts';
import { absolutePath, type Host, tilde } from '../host/host.ts';
import { fetchFor } from '../host/network.ts';
import { exists } from '../host/read.ts';
import type { Check } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import { redact } from '../secrets/redact.ts';
import { type Lookup, resolveLauncher } from './resolve.ts';

const LIMIT_MS = 3000;

/** Runs one of a manifest's checks, and starts nothing. Returns what is wrong, if anything is. */
export async function runCheck(host: Host, check: Check, lookup: Lookup): Promise<string | undefined> {
  const expand = (text: string): string => expandFor(host, lookup, text);
  const signal = AbortSignal.any([AbortSignal.timeout(LIMIT_MS), host.signal]);
  const address = redact(check.http ?? check.tcp ?? '');
  try {
    if (check.command) resolveLauncher(host, [expand(check.command)], lookup);
    else if (check.file) {
      const file = absolutePath(host, lookup.folder, expand(check.file));
      if (!exists(file)) return `${tilde(host, file)} does not exist.`;
    } else if (check.http) {
      const response = await fetchFor(host)(check.http, { signal, redirect: 'manual' });
      await response.body?.cancel();
      if (response.status >= 400) return `${address} answered with HTTP ${response.status}.`;
    } else await connect(check.tcp as string, signal);
    return undefined;
  } catch (error) {
    if (address === '') return (error as Error).message;
    if (signal.aborted) return `${address} did not answer within ${LIMIT_MS / 1000} s.`;
    return `${address} could not be reached (${errorCode((error as Error).cause) ?? errorCode(error) ?? 'no connection'}).`;
  }
}

async function connect(address: string, signal: AbortSignal): Promise<void> {
  const { createConnection } = await import('node:net');
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(address) ?? [];
  await new Promise((resolve, reject) => {
    const socket = createConnection({ host, port: Number(port), signal }, () => resolve(socket.destroy()));
    socket.on('error', reject);
  });
}
