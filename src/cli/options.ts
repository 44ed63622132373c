import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { recover, wasInterrupted } from '../engine/recover.ts';
import { note, type Options, type Run, startRun } from '../engine/run.ts';
import { emptyState } from '../engine/state.ts';
import { unique } from '../formats/value.ts';
import { asFailure, usageFailure } from '../host/failure.ts';
import type { Invocation } from './flags.ts';

/** A run that only reads. */
export function readingRun(invocation: Invocation, more: Partial<Options> = {}): Run {
  const run = startRun(invocation.host, { ...optionsOf(invocation), mode: 'check', ...more });
  if (wasInterrupted(run.host))
    note(run, 'warn', 'Another run is writing, or was interrupted; the next command that writes cleans up after it.');
  return run;
}

/** A run that looks at the clients' files, which it can do without receipts if those cannot be read. */
export function inspectingRun(invocation: Invocation): Run {
  const options: Options = { ...optionsOf(invocation), mode: 'check' };
  try {
    return readingRun(invocation);
  } catch (error) {
    const run = startRun(invocation.host, options, emptyState());
    return { ...run, problems: [{ failure: asFailure(error) }] };
  }
}

/** A run that may write. It first cleans up after an interrupted one, and tells which command that was. */
export async function writingRun(invocation: Invocation): Promise<Run & { recovered?: string }> {
  if (invocation.flags.dryRun) return readingRun(invocation, { mode: 'dry-run' });
  const options = optionsOf(invocation);
  const recovered = await recover(invocation.host);
  const run = { ...startRun(invocation.host, options), recovered };
  if (recovered) note(run, 'info', `\`mcprig ${recovered}\` was interrupted; its changes have been taken back.`);
  return run;
}

function optionsOf({ host, flags }: Invocation): Options {
  const ids = (given: string[] = []): string[] => unique(given.map((id) => clientById(id).id));
  const [clients, skipClients] = [ids(flags.client), ids(flags.skipClient)];
  const both = clients.find((id) => skipClients.includes(id));
  if (both) throw usageFailure(`${both} is named by both --client and --skip-client.`, 'Leave one of them out.');
  if (flags.configFile !== undefined && clients.length !== 1) {
    throw usageFailure(
      '--config-file needs exactly one --client, whose shape it takes.',
      'For the usual mcpServers shape, use --client cursor.',
    );
  }
  return {
    mode: 'apply',
    clients,
    skipClients,
    scope: flags.scope,
    configFile: flags.configFile && path.resolve(host.cwd, flags.configFile),
    force: flags.force ?? false,
    probe: flags.probe ?? true,
    hostCli: flags.hostCli ?? true,
    seconds: flags.timeout,
  };
}
