import fs from 'node:fs';
import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { read } from '../formats/path.ts';
import { equal, isMap, type Json, type JsonMap, valueAt } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { runProgram } from '../host/process.ts';
import { readBytes, tryStat } from '../host/read.ts';
import { removeIfUnchanged, writeAtomically } from '../host/write.ts';
import { clientProgram } from '../inventory/config-files.ts';
import { readSnapshot, type Snapshot } from '../inventory/files.ts';
import { isSame } from '../kinds/registry.ts';
import { isBatchFile } from '../launch/windows.ts';
import type { Edit, Step } from '../store/step.ts';

export interface CliCall {
  step: Step;
  program: string;
  args: string[];
  input?: string;
}

const TIME_LIMIT_MS = 20_000;

/** The new entries that the client's own CLI can add to this file without losing anything. */
export function cliCalls(host: Host, steps: Step[], { document, encoding }: Snapshot): CliCall[] {
  return steps.flatMap((step) => {
    const cli = step.viaCli && encoding === 'utf8' ? clientById(step.clients[0] as string).cli : undefined;
    const program = cli && clientProgram(host, cli.command);
    // Batch files are skipped, since their handling of arguments is unpredictable.
    if (!cli || !program || !step.viaCli || isBatchFile(program)) return [];
    const call = cli.add({
      name: step.name,
      value: step.after as JsonMap,
      scope: step.viaCli.scope,
      text: document.text,
    });
    return call ? [{ step, program, ...call }] : [];
  });
}

/**
 * Calls the CLI and reads the file back. Returns whether it added anything, and the steps that fix what it got wrong.
 * A CLI that fails or hangs leaves its entries to the file edit that follows.
 */
export async function addByCli(
  host: Host,
  calls: CliCall[],
  before: Snapshot,
): Promise<{ used: boolean; fixes: Step[] }> {
  const mode = tryStat(before.real)?.mode;
  fs.mkdirSync(path.dirname(before.real), { recursive: true });
  for (const { step, program, args, input } of calls) {
    const cwd = step.viaCli?.scope === 'local' ? (step.viaCli.project as string) : host.home;
    if (!(await runProgram(host, [program, ...args], { cwd, input, timeoutMs: TIME_LIMIT_MS })).ok) break;
  }
  if (mode !== undefined && tryStat(before.real) && tryStat(before.real)?.mode !== mode)
    fs.chmodSync(before.real, mode);

  const fixes = await readSnapshot(host, before.place, { known: before })
    .then((after) => (after === before ? 'untouched' : compare(calls, before, after)))
    .catch(() => undefined);
  if (fixes === 'untouched') return { used: false, fixes: [] };
  if (fixes) return { used: true, fixes };
  if (before.bytes) await writeAtomically(before.real, before.bytes, { mode: mode && mode & 0o7777 });
  else removeIfUnchanged(before.real, readBytes(before.real, Number.POSITIVE_INFINITY));
  return { used: false, fixes: [] };
}

/** Returns the steps that correct the CLI's changes, or undefined if the old file should be restored. */
function compare(calls: CliCall[], before: Snapshot, after: Snapshot): Step[] | 'untouched' | undefined {
  // Only a client that locks its file can have written meanwhile. Any other file must still have all its lines.
  if (!before.place.locked && !keepsLines(before.document.text, after.document.text)) return undefined;
  const first = (calls[0] as CliCall).step;
  // A value that the client itself removed during the call looks the same and is restored too, which is harmless.
  const lost = lostValues(before.document.get([]), after.document.get([]), []);
  const found = calls.map(({ step }) => ({ step, value: read(after.document, step.path) }));
  const wrong = found.filter(({ step, value }) => value !== undefined && !isSame(step, value, step.after));
  const edits = [...lost, ...wrong.map(({ step, value }) => ({ path: step.path, before: value, after: step.after }))];
  if (edits.length === 0 && found.every(({ value }) => value === undefined)) return 'untouched';
  return edits.length === 0 ? [] : [{ ...first, edits }];
}

function lostValues(before: Json | undefined, after: Json | undefined, keys: string[]): Edit[] {
  if (after === undefined) return [{ path: keys, after: before }];
  if (!isMap(before) || !isMap(after) || equal(before, after)) return [];
  return Object.entries(before).flatMap(([key, value]) => lostValues(value, valueAt(after, [key]), [...keys, key]));
}

function keepsLines(before: string, after: string): boolean {
  const lines = after.split('\n');
  let at = 0;
  return before.split('\n').every((line) => {
    if (line !== '') at = lines.indexOf(line, at) + 1;
    return line === '' || at > 0;
  });
}
