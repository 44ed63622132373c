import path from 'node:path';
import { clients as allClients, clientById } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { attempt, interruption, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context, Options } from '../inventory/context.ts';
import { grantedBy } from '../inventory/permissions.ts';
import { fetchingFor } from '../resolve/remembered.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { FetchPolicy } from '../sources/git/load.ts';
import { readLimited } from '../sources/read-text.ts';
import type { WayChooser } from '../sources/registry/load.ts';
import { loadState } from '../store/load.ts';
import type { Invocation } from './flags.ts';

/** Converts a command's flags to run options. Read-only commands pass the mode `check`. */
export function readOptions(
  { host, flags }: Invocation,
  mode: Options['mode'] = flags.dryRun ? 'dry-run' : 'apply',
  mayDeclareClients = false,
): Options {
  const ids = (given: string[] = []): string[] => {
    // An unknown id may be a custom client declared by a stored setup; loading the state registers those.
    if (given.some((id) => !allClients.some((client) => client.id === id))) attempt(() => loadState(host));
    return unique(given.map((id) => (mayDeclareClients ? id : clientById(id).id)));
  };
  const [clients, skipClients] = [ids(flags.client), ids(flags.skipClient)];
  const both = clients.find((id) => skipClients.includes(id));
  if (both) throw usageFailure(`${both} is named by both --client and --skip-client.`, 'Leave one of them out.');
  if (flags.secret?.some((name) => name.includes('=')))
    throw usageFailure(
      '--secret takes a name only, so that no value is visible on a command line.',
      'Export the variable, or let mcprig ask for it.',
    );
  if (flags.configFile !== undefined && clients.length !== 1) {
    throw usageFailure(
      '--config-file needs exactly one --client, which sets the format of the file.',
      'For the usual mcpServers format, use --client cursor.',
    );
  }
  return {
    mode,
    yes: flags.yes ?? false,
    inputs: pairs(flags.input, '--input'),
    plain: flags.plain,
    secrets: flags.secret,
    via: flags.via,
    clients,
    skipClients,
    scope: flags.scope,
    configFile: flags.configFile && path.resolve(host.cwd, flags.configFile),
    permissions: grantedBy(flags),
    probe: flags.probe ?? true,
    hostCli: flags.hostCli ?? true,
    install: flags.install === false ? false : flags.pin,
    seconds: flags.timeout,
  };
}

/** Returns standard input, and destroys the stream if the run is interrupted. */
export function standardInput(host: Host): NodeJS.ReadStream {
  host.signal.addEventListener('abort', () => process.stdin.destroy(interruption()));
  return process.stdin;
}

/** The text on standard input. In a terminal, the user is asked to paste it. */
export async function pastedText({ host, terminal }: Invocation): Promise<string> {
  if (terminal.interactive && process.stdin.isTTY) return (await import('./prompts.ts')).askForPaste(host, terminal);
  return readLimited(standardInput(host), 'standard input');
}

/** Chooses a registry record's package or remote: from `--use`, else the previous choice, else by asking. */
export function createPackageChooser(
  { host, terminal, flags }: Invocation,
  context: Context,
): WayChooser & { fetching: FetchPolicy } {
  const mayAsk = terminal.interactive && !flags.yes;
  return {
    fetching: fetchingFor(context),
    use: (name) => flags.use ?? context.state.setups.find(({ record }) => record?.name === name)?.record?.way,
    ask: mayAsk
      ? async (question, choices) => (await import('./prompts.ts')).choose(host, question, choices)
      : undefined,
  };
}

/** The values of a flag such as `--env NAME=VALUE`. */
export function pairs(
  given: string[] | undefined,
  flag: string,
  shape: RegExp = /^([^=]+)=(.*)$/s,
): Record<string, string> | undefined {
  const entries = given?.map((text) => {
    const [, key, value] = shape.exec(text) ?? [];
    if (key === undefined) throw usageFailure(`${flag} takes NAME=VALUE.`, 'Put an equals sign after the name.');
    return [key, value];
  });
  return entries && Object.fromEntries(entries);
}

/** In a terminal, shows a form in which the user can review and edit the values of a pasted snippet. */
export async function reviewPaste(
  { host, terminal, flags }: Invocation,
  requests: SetupRequest[],
): Promise<SetupRequest[]> {
  if (!terminal.interactive || flags.yes) return requests;
  return (await import('./paste-form.ts')).askForValues(host, requests);
}
