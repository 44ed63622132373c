import { createHash } from 'node:crypto';
import { clientById } from '../clients/registry.ts';
import { editsBetween } from '../engine/merge.ts';
import { note, type Run } from '../engine/run.ts';
import { type Entry, entryKey, type Scan } from '../engine/scan.ts';
import type { Gathered } from '../engine/secrets.ts';
import { requestAgain, requestsFor } from '../engine/setups.ts';
import { keyOf, type Receipt, type Setup } from '../engine/state.ts';
import type { Step } from '../engine/step.ts';
import { locate } from '../formats/edit.ts';
import { shortId } from '../formats/ids.ts';
import { redactValue, secretsIn } from '../formats/secrets.ts';
import { groupBy, isMap, type Json, type Key, leaves, valueAt, withValue } from '../formats/value.ts';
import { projectRoot } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { type Loaded, loadManifestFile, nearestManifest } from '../manifest/load.ts';
import { entryLabel } from './check.ts';
import type { Issue } from './compare.ts';
import { driftOf } from './receipts.ts';
import { type Repaired, repair, withSecretsMoved } from './repair.ts';

/** One entry, hook or rule, and its repair. With no issues, it is right as it is. */
export interface Finding {
  id: string;
  label: string;
  pointer: string;
  issues: Issue[];
  /** Of the entry alone, so that the rest of its file may change. */
  sha256: string;
  step: Step;
  entries: Entry[];
  secrets: Gathered[];
  /** It moves secrets, and is made only when asked for. It includes the finding with this id. */
  extends?: string;
}

/** Compares every entry with its receipt and its manifest. `loaded` is for entries that no set-up owns. */
export async function findAll(run: Run, { entries }: Scan, loaded: Loaded | undefined): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [key, sharers] of groupBy(entries, entryKey)) {
    const entry = sharers[0] as Entry;
    if (entry.project && !exists(entry.project)) {
      note(run, 'info', `${tilde(run.host, entry.project)} is gone, so its entries are left alone.`);
      continue;
    }
    const repaired = await repair(run, entry, setupFor(run, entry, loaded));
    findings.push(findingOf(run, shortId(key), sharers, repaired));
    const moved = await withSecretsMoved(run, entry, repaired);
    findings.push({
      ...findingOf(run, shortId(key, 'secrets'), sharers, moved ?? { issues: [], after: entry.value, secrets: [] }),
      extends: shortId(key),
    });
  }
  for (const { receipt, step } of await driftOf(run, ({ kind }) => kind !== 'server')) {
    if (step.action === 'add') continue;
    findings.push({
      id: shortId(keyOf(receipt)),
      label: `${receipt.kind} ${receipt.name} in ${step.clients.map((id) => clientById(id).name).join(', ')}`,
      pointer: pointerOf(locate((await run.open(step.place)).document, step.path)),
      issues: [{ kind: 'hand-edited', detail: 'it changed after mcprig wrote it.' }],
      sha256: hashOf(step.before),
      step,
      entries: [],
      secrets: [],
    });
  }
  return findings;
}

/** The findings to tell of: not those that are right, nor those that the user has silenced. */
export function openFindings(run: Run, findings: Finding[]): Finding[] {
  return findings.filter(({ id, issues, sha256 }) => issues.length > 0 && run.state.ignored[id] !== sha256);
}

/** A finding as a plan holds it, with no secret. */
export function publicStep(
  run: Run,
  { id, pointer, issues, sha256, step, extends: base }: Finding,
): Record<string, unknown> {
  const hidden = [...run.secrets, ...secretsIn(step.before, false)];
  const [before, after] = [step.before, step.after].map((value) => redactValue(value ?? null, hidden));
  const details = issues.map((issue) => redactValue({ ...issue }, hidden));
  return {
    id,
    file: step.place.file,
    pointer,
    clients: step.clients,
    issues: details,
    optional: base !== undefined,
    before,
    after,
    sha256,
  };
}

function setupFor(run: Run, entry: Entry, loaded: Loaded | undefined): Setup | undefined {
  const host = { ...run.host, cwd: entry.project ?? run.host.cwd };
  const names = (each: Loaded | undefined): boolean => Object.hasOwn(each?.manifest.mcpServers ?? {}, entry.name);
  try {
    if (entry.setup) {
      const { setup } = requestAgain(host, entry.setup);
      // Claude Code files a worktree's entries under its main checkout, which owns them once the worktree is gone.
      if (setup.project && !exists(setup.project)) setup.project = entry.project;
      const migrate = names(loaded) && loaded?.manifest.mcpServers?.[entry.name]?.migrate;
      const server = valueAt(setup.manifest.mcpServers as never, [entry.name]);
      // The manifest at hand may know of renames that the set-up's copy does not.
      return migrate && isMap(server)
        ? { ...setup, manifest: { mcpServers: { [entry.name]: { migrate, ...server } } } }
        : setup;
    }
    const file =
      entry.project && entry.project !== projectRoot(run.host, run.host.cwd) ? nearestManifest(host) : undefined;
    const own = file ? loadManifestFile(host, file) : undefined;
    const chosen = [own, loaded].find(names);
    if (!chosen) return undefined;
    const options = { ...run.options, scope: entry.project ? entry.scope : 'user', clients: [] };
    const fallback = entry.project ? host : { ...host, cwd: chosen.folder };
    const request = requestsFor({ ...run, host: fallback, options }, chosen).find(({ setup }) =>
      Object.hasOwn(setup.manifest.mcpServers ?? {}, entry.name),
    );
    return request && { ...request.setup, project: entry.project };
  } catch (error) {
    note(run, 'warn', `${entryLabel(run, entry)} was not compared with its manifest. ${(error as Error).message}`);
    return undefined;
  }
}

function findingOf(run: Run, id: string, entries: Entry[], { issues, after, secrets }: Repaired): Finding {
  const entry = entries[0] as Entry;
  const { name, at, path, value, receipt } = entry;
  const step: Step = {
    action: 'update',
    kind: 'server',
    name,
    clients: entries.map(({ client }) => client.id),
    place: at.place,
    path,
    before: value,
    after,
    edits: editsBetween(path, value, after),
    receipt: receipt && { before: receipt, after: following(receipt, after) },
  };
  return {
    id,
    label: entryLabel(run, entry),
    pointer: pointerOf(entry.keys),
    issues,
    sha256: hashOf(value),
    step,
    entries,
    secrets,
  };
}

/** The receipt of a repaired entry: the same fields, with their new values. */
function following(receipt: Receipt, after: Json): Receipt {
  const value = leaves(receipt.value).reduce(
    (each, keys) => withValue(each, keys, valueAt(after, keys)) as Json,
    receipt.value,
  );
  return { ...receipt, value };
}

function pointerOf(keys: Key[]): string {
  return keys.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

function hashOf(value: Json | undefined): string {
  const sorted = (_: string, each: unknown): unknown =>
    isMap(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return createHash('sha256')
    .update(JSON.stringify(value ?? null, sorted))
    .digest('hex');
}
