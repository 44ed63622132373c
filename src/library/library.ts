import { clients } from '../clients/registry.ts';
import { listServers } from '../commands/list.ts';
import { removeOperation } from '../commands/remove.ts';
import { isInstalled } from '../inventory/config-files.ts';
import { isSelected } from '../inventory/context.ts';
import { serverNamesFrom } from './arguments.ts';
import { libraryContext, runForCaller, sourceOperation } from './run.ts';
import type { ListedServer, Options, Result, RunOptions, Source, WriteOptions } from './types.ts';

// The npm package's library. What this file exports is a promise to its callers, so it declares its own types.

export type * from './types.ts';

/** The clients that are installed. */
export async function detectClients(options: Options = {}): Promise<{ id: string; name: string }[]> {
  const context = libraryContext(options);
  return clients
    .filter((client) => isSelected(context.options, client.id) && isInstalled(context, client))
    .map(({ id, name }) => ({ id, name }));
}

/** Every server in every client, whoever installed it. */
export async function list(options: Options = {}): Promise<ListedServer[]> {
  return (await listServers(libraryContext(options))).value.servers;
}

/** What `apply` would do. Writes and starts nothing. */
export function plan(source: Source, options: RunOptions = {}): Promise<Result> {
  return runForCaller('dry-run', options, (context) => sourceOperation(context, source));
}

/** Makes the machine match a manifest, and proves that its servers start. `mcprig undo` takes it back. */
export function apply(source: Source, options: WriteOptions): Promise<Result> {
  return runForCaller('apply', options, (context) => sourceOperation(context, source));
}

/** Compares the machine with a manifest. The exit code is 3 if they differ. */
export function check(source: Source, options: RunOptions = {}): Promise<Result> {
  return runForCaller('check', options, (context) => sourceOperation(context, source));
}

/** Takes set-ups or servers out, by name. */
export function remove(names: string[], options: WriteOptions): Promise<Result> {
  return runForCaller('apply', options, (context) =>
    removeOperation(context, serverNamesFrom(names), `remove ${names.join(' ')}`),
  );
}
