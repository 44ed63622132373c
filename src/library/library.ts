import { clients } from '../clients/registry.ts';
import { diagnose } from '../commands/doctor.ts';
import { probeEntries } from '../commands/doctor-probes.ts';
import { listServers } from '../commands/list.ts';
import { migrateOperation, migrationFindings } from '../commands/migrate.ts';
import { removeOperation } from '../commands/remove.ts';
import { isInstalled } from '../inventory/config-files.ts';
import { isSelected } from '../inventory/context.ts';
import { secretsInEntries } from '../inventory/scan.ts';
import { createRedactor } from '../pipeline/output.ts';
import { openFindings } from '../transform/migrate/findings.ts';
import { toLibraryAdvice } from './advice.ts';
import { serverNamesFrom } from './arguments.ts';
import { libraryContext, loadSource, runForCaller, sourceOperation } from './run.ts';
import type { Diagnosis, ListedServer, Options, Result, RunOptions, Source, WriteOptions } from './types.ts';

// The npm package's library. Its exports are public API, so it declares its own types.

export type * from './manifest.ts';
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

/** Makes the machine match a manifest, and proves that its servers start. `mcprig undo` reverts it. */
export function apply(source: Source, options: WriteOptions): Promise<Result> {
  return runForCaller('apply', options, (context) => sourceOperation(context, source));
}

/** Compares the machine with a manifest. The exit code is 3 if they differ. */
export function check(source: Source, options: RunOptions = {}): Promise<Result> {
  return runForCaller('check', options, (context) => sourceOperation(context, source));
}

/** Removes applied manifests, packs or servers, by name. */
export function remove(names: string[], options: WriteOptions): Promise<Result> {
  return runForCaller('apply', options, (context) =>
    removeOperation(context, serverNamesFrom(names), `remove ${names.join(' ')}`),
  );
}

/**
 * Diagnoses why servers do not start; `names` limits it to those servers. Servers are started only with `probe`, and a
 * repository's own entries never are.
 */
export async function doctor(names: string[] = [], options: Options & { probe?: boolean } = {}): Promise<Diagnosis> {
  const context = libraryContext(options);
  const { checks, entries } = await diagnose(context, names.length === 0 ? [] : serverNamesFrom(names));
  for (const job of options.probe ? probeEntries(context, entries, false) : []) checks.push(...(await job.run()).value);
  options.signal?.throwIfAborted();
  const hidden = createRedactor(context.host, () => secretsInEntries(entries));
  return {
    ok: checks.every(({ status }) => status !== 'fail'),
    checks: checks.map(({ name, status, detail, fix, code, about }) => ({
      name,
      status,
      detail: hidden(detail),
      fix: fix && toLibraryAdvice(fix),
      code,
      server: about?.server,
    })),
  };
}

/** Repairs entries that were made by hand or by an older installer. A manifest's `migrate` keys say what was renamed. */
export function migrate(source: Source | undefined, options: WriteOptions): Promise<Result> {
  return runForCaller('apply', options, async (context) => {
    const atHand = source === undefined ? undefined : { loaded: await loadSource(context, source), isNamed: true };
    const { value, diagnostics } = await migrationFindings(context, atHand);
    const operation = migrateOperation(context, openFindings(context, value));
    return { ...operation, notes: [...diagnostics, ...(operation.notes ?? [])] };
  });
}
