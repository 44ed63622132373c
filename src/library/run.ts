import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { loadManifest, loadManifestObject } from '../commands/load-source.ts';
import { manifestRequests, requestedOperation } from '../commands/setup-requests.ts';
import { isMap } from '../formats/value.ts';
import { failureDiagnostic } from '../host/diagnostic.ts';
import { asFailure, attempt, exit, Failure, usageFailure } from '../host/failure.ts';
import { currentHost, type Host } from '../host/host.ts';
import type { Context, Options } from '../inventory/context.ts';
import { grantedBy } from '../inventory/permissions.ts';
import { scopes } from '../manifest/schema.ts';
import { inspectingContext, writingContext } from '../pipeline/context.ts';
import { resultDocument } from '../pipeline/document.ts';
import type { Operation } from '../pipeline/operation.ts';
import { createRedactor, forOutput } from '../pipeline/output.ts';
import { needsConsent, runOperation } from '../pipeline/pipeline.ts';
import { renderPreview } from '../pipeline/preview.ts';
import type { Driver } from '../pipeline/progress.ts';
import { currentState } from '../pipeline/progress.ts';
import { buildResult, type Result } from '../pipeline/result.ts';
import { unagreedSetups } from '../pipeline/trust.ts';
import { fetchingFor } from '../resolve/remembered.ts';
import type { Loaded } from '../sources/load.ts';
import { pruneKeptFolders } from '../store/kept.ts';
import { toLibraryAdvice } from './advice.ts';
import { wrongOptions } from './arguments.ts';
import { inTurn } from './turns.ts';
import type * as library from './types.ts';

// Turns library calls into the same pipeline runs that the CLI commands use.

type Given = library.RunOptions & Partial<library.WriteOptions>;

/** The context of a read-only call. */
export function libraryContext(given: library.Options): Context {
  const wrong = wrongOptions(given, false);
  if (wrong) throw wrong;
  given.signal?.throwIfAborted();
  const { value: context } = inspectingContext(hostFor(given), optionsFor('check', given));
  given.clients?.forEach(clientById);
  return context;
}

export async function loadSource(context: Context, source: library.Source): Promise<Loaded> {
  const { host, state } = context;
  if (typeof source !== 'string' && !isMap(source))
    throw usageFailure('The source is neither a manifest nor a path to one.', 'Pass an object or a string first.');
  if (source === '-') throw usageFailure('The library does not read standard input.', 'Pass the manifest itself.');
  return typeof source === 'string'
    ? ((await loadManifest(host, source, async () => '', state, { fetching: fetchingFor(context) })) as Loaded)
    : loadManifestObject(host, source);
}

export async function sourceOperation(context: Context, source: library.Source): Promise<Operation> {
  const loaded = await loadSource(context, source);
  const { value: requested, diagnostics } = await manifestRequests(context, loaded);
  const operation = await requestedOperation(context, requested);
  return { ...operation, notes: [...diagnostics, ...(operation.notes ?? [])] };
}

/** Only an abort, or an error of the caller's own callback, is thrown. */
export function runForCaller(mode: Options['mode'], given: Given, operationFor: OperationFor): Promise<library.Result> {
  const run = (): Promise<library.Result> => runNow(mode, given, operationFor);
  return mode === 'apply' ? inTurn(run, given?.signal) : run();
}

type OperationFor = (context: Context) => Promise<Operation>;

async function runNow(mode: Options['mode'], given: Given, operationFor: OperationFor): Promise<library.Result> {
  const wrong = wrongOptions(given, mode === 'apply');
  const host = hostFor(wrong ? {} : given);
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
      progress.preview = renderPreview(context, currentState(progress));
      const isNeeded = needsConsent(context, progress) || unagreedSetups(context, progress).length > 0;
      if (mode !== 'apply' || progress.consented || !isNeeded) return true;
      const { consent } = given;
      if (typeof consent !== 'function') throw usageFailure('This needs consent.', 'Pass `consent`.', 'needs-consent');
      const forecast = { ...context, options: { ...context.options, mode: 'dry-run' as const } };
      const planned = toDocument(buildResult(forecast, currentState(progress)));
      progress.consented = (await calling(() => consent(planned))) === true;
      return progress.consented;
    },
  };
  try {
    host.signal.throwIfAborted();
    if (wrong) throw wrong;
    const start = await writingContext(host, optionsFor(mode, given));
    const result = await runOperation(driver, start, await operationFor(start.value));
    if (!result) throw new Failure('needs-consent', 'Consent was not given. Nothing was changed.');
    return toDocument(result);
  } catch (error) {
    host.signal.throwIfAborted();
    if (thrown.length > 0) throw thrown[0];
    const failure = asFailure(error);
    const errors = forOutput([failureDiagnostic(failure)], createRedactor(host));
    return toDocument({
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
  } finally {
    attempt(() => pruneKeptFolders(host));
  }
}

/** Round-trips through JSON, so that the result matches `--json` and shares no objects with the run. */
function toDocument(result: Result): library.Result {
  return JSON.parse(
    JSON.stringify({ ok: result.exitCode === exit.ok, exitCode: result.exitCode, ...resultDocument(result) }),
    (key, value) =>
      ['fix', 'text', 'message'].includes(key) && typeof value === 'string' ? toLibraryAdvice(value) : value,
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
  { clients, scope, inputs, secrets, probe, force, allowHttp, consent }: Given,
): Options {
  if (clients?.length === 0)
    throw usageFailure(
      '`clients` is an empty list.',
      'Name at least one client. To mean all of them, leave `clients` out.',
    );
  if (scope !== undefined && !scopes.includes(scope))
    throw usageFailure(`There is no scope "${scope}".`, `Use one of: ${scopes.join(', ')}.`);
  const ids = clients ?? [];
  return {
    mode,
    scope,
    inputs,
    secrets,
    permissions: grantedBy({ force, allowHttp }),
    clients: ids,
    skipClients: [],
    yes: consent === true,
    probe: probe ?? mode !== 'check',
    hostCli: true,
  };
}
