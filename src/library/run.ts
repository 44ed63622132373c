import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { loadManifest, loadManifestObject } from '../commands/load-source.ts';
import { setupOperation } from '../commands/setup.ts';
import { diagnosticOf, type Staged } from '../host/diagnostic.ts';
import { asFailure, exit, Failure, usageFailure } from '../host/failure.ts';
import { currentHost, type Host } from '../host/host.ts';
import type { Context, Options } from '../inventory/context.ts';
import { scopes } from '../manifest/schema.ts';
import { inspectingContext, writingContext } from '../pipeline/context.ts';
import { resultDocument } from '../pipeline/document.ts';
import type { Operation, Preparation } from '../pipeline/operation.ts';
import { createRedactor, forOutput } from '../pipeline/output.ts';
import { allDiagnostics, type Driver, needsConsent, type Progress, runOperation } from '../pipeline/pipeline.ts';
import { renderPreview } from '../pipeline/preview.ts';
import { buildResult, type Result } from '../pipeline/result.ts';
import { requestsFor } from '../resolve/requests.ts';
import type { Loaded } from '../sources/load.ts';
import { setupLabel } from '../store/setups.ts';
import type * as library from './types.ts';

// How the library's calls become the runs that the commands make.

type Given = library.RunOptions & Partial<library.WriteOptions>;

/** The context of a call that only looks. */
export function libraryContext(given: library.Options): Context {
  given.signal?.throwIfAborted();
  return inspectingContext(hostFor(given), optionsFor('check', given)).value;
}

export async function setupOf(context: Context, source: library.Source): Promise<Staged<Preparation>> {
  const { host, state } = context;
  if (source === '-') throw usageFailure('The library does not read standard input.', 'Pass the manifest itself.');
  const loaded =
    typeof source === 'string'
      ? ((await loadManifest(host, source, async () => '', state)) as Loaded)
      : await loadManifestObject(host, source);
  const { value: requests, diagnostics } = requestsFor(context, loaded);
  const label = ['setup', ...requests.map(({ setup }) => setupLabel(host, setup))].join(' ');
  return { value: setupOperation(context, requests, label), diagnostics };
}

/** Only an abort, or an error of the caller's own callback, is thrown. */
export async function runForCaller(
  mode: Options['mode'],
  given: Given,
  workFor: (context: Context) => Promise<Staged<Operation | Preparation>>,
): Promise<library.Result> {
  const host = hostFor(given);
  const thrown: unknown[] = [];
  const calling = async <Value>(callback: () => Value | Promise<Value>): Promise<Value> => {
    try {
      return await callback();
    } catch (error) {
      thrown.push(error);
      throw error;
    }
  };
  const driver: Driver = {
    isDrawn: false,
    onStage: (stage) => calling(() => given.onProgress?.({ stage })),
    async consent(context, progress) {
      const { operation, plan } = progress as Progress & { operation: Operation };
      progress.preview = renderPreview(context, operation, plan, allDiagnostics(progress));
      if (mode !== 'apply' || progress.consented || !(needsConsent(progress) || operation.consent)) return true;
      const { consent } = given;
      if (typeof consent !== 'function') throw usageFailure('This needs consent.', 'Pass `consent`.', 'needs-consent');
      const forecast = { ...context, options: { ...context.options, mode: 'dry-run' as const } };
      const planned = documentOf(
        buildResult(forecast, operation, { ...progress, diagnostics: allDiagnostics(progress) }),
      );
      progress.consented = (await calling(() => consent(planned))) === true;
      return progress.consented;
    },
  };
  try {
    host.signal.throwIfAborted();
    const { value: context, diagnostics } = await writingContext(host, optionsFor(mode, given));
    const work = await workFor(context);
    const result = await runOperation(
      driver,
      { value: context, diagnostics: [...diagnostics, ...work.diagnostics] },
      work.value,
    );
    if (!result) throw new Failure('needs-consent', 'Consent was not given. Nothing was changed.');
    return documentOf(result);
  } catch (error) {
    host.signal.throwIfAborted();
    if (thrown.length > 0) throw thrown[0];
    const failure = asFailure(error);
    const errors = forOutput([diagnosticOf(failure)], createRedactor(host));
    return documentOf({
      mode,
      exitCode: failure.exitCode,
      errors,
      filesWritten: 0,
      clients: [],
      changes: [],
      notes: [],
      probes: [],
      preview: [],
    });
  }
}

/** Through JSON, so that it is what the command prints, and shares nothing with the run. */
function documentOf(result: Result): library.Result {
  return JSON.parse(
    JSON.stringify({ ok: result.exitCode === exit.ok, exitCode: result.exitCode, ...resultDocument(result) }),
  );
}

/** An entry that needs mcprig starts the package's own command, and never the caller's program. */
function hostFor({ env, cwd, signal }: library.Options): Host {
  const host = currentHost(signal ?? new AbortController().signal, env);
  const self = { executable: process.execPath, script: path.join(__dirname, 'mcprig.cjs') };
  return { ...host, self, cwd: path.resolve(host.cwd, cwd ?? '') };
}

function optionsFor(
  mode: Options['mode'],
  { clients, scope, inputs, secrets, probe, force = false, consent }: Given,
): Options {
  if (clients?.length === 0)
    throw usageFailure(
      '`clients` is an empty list.',
      'Name at least one client. To mean all of them, leave `clients` out.',
    );
  if (scope !== undefined && !scopes.includes(scope))
    throw usageFailure(`There is no scope "${scope}".`, `Use one of: ${scopes.join(', ')}.`);
  const ids = (clients ?? []).map((id) => clientById(id).id);
  return {
    mode,
    scope,
    inputs,
    secrets,
    force,
    clients: ids,
    skipClients: [],
    yes: consent === true,
    probe: probe ?? mode !== 'check',
    hostCli: true,
  };
}
