import { recover, wasInterrupted } from '../apply/recover.ts';
import { isNetworkFile } from '../bridge/network.ts';
import { note, type Staged, toDiagnostic } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { type Context, createContext, type Options } from '../inventory/context.ts';
import { secretFiles } from '../secrets/file.ts';
import { isUnbound } from '../secrets/login.ts';
import { emptyState } from '../store/state.ts';

/** The context of a run that only reads. */
export function readingContext(host: Host, options: Options): Staged<Context> {
  const message = 'Another run is writing, or was interrupted; the next command that writes cleans up after it.';
  return {
    value: createContext(host, options),
    diagnostics: wasInterrupted(host) ? [note('warn', 'interrupted-run', message)] : [],
  };
}

/** The context of a run that inspects the clients' files. It continues without receipts if those are unreadable. */
export function inspectingContext(host: Host, options: Options): Staged<Context> {
  try {
    return readingContext(host, options);
  } catch (error) {
    return { value: createContext(host, options, emptyState()), diagnostics: [toDiagnostic(error)] };
  }
}

/** The context of a run that may write. It first rolls back an interrupted run, whose command is `recovered`. */
export async function writingContext(host: Host, options: Options): Promise<Staged<Context> & { recovered?: string }> {
  if (options.mode !== 'apply') return readingContext(host, options);
  const recovered = await recover(host);
  if (hasUnboundSecrets(host)) await (await import('./bind-secrets.ts')).bindStoredSecrets(host);
  const message = `\`mcprig ${recovered}\` was interrupted; its changes have been rolled back.`;
  return {
    value: createContext(host, options),
    diagnostics: recovered ? [note('info', 'recovered', message)] : [],
    recovered,
  };
}

function hasUnboundSecrets(host: Host): boolean {
  return [...secretFiles(host)].some(([file, stored]) => isUnbound(stored) && !isNetworkFile(file));
}
