import fs from 'node:fs';
import path from 'node:path';
import { decode } from '../formats/encoding.ts';
import { shortId } from '../formats/ids.ts';
import type { Json } from '../formats/value.ts';
import { equal, mapValues, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { namesIn, readHead, realPath } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import type { Eraser } from '../secrets/eraser.ts';
import { createEraser } from '../secrets/eraser.ts';
import type { SecretFile } from '../secrets/file.ts';
import {
  isLiteralDigest,
  literalDigest,
  noSecrets,
  readSecretFile,
  secretFileText,
  secretNamesIn,
  withoutSecrets,
} from '../secrets/file.ts';
import { backupFolder } from './backups.ts';
import type { JournalStep } from './journal.ts';
import { journalPath, tryReadJournal } from './journal.ts';
import type { State } from './state.ts';
import { statePath } from './state.ts';
import type { Step } from './step.ts';

// Erases secrets from what mcprig keeps for `undo`: the journal and the backups. Callers hold the lock.

export interface Erasure {
  /** How `undo` refers to the erased secret: "API_KEY of notes". */
  label: string;
  values: string[];
  names: string[];
  /** By secret file: the secret names to erase from its earlier versions. */
  files: Map<string, string[]>;
  /** Erase only values, and keep the commands that print them. */
  keepsCommands?: boolean;
}

/** A secret file's text as the journal has it, before and after each run that wrote the file. */
export function pastSecretFiles(host: Host, state: State): { file: string; stored: SecretFile }[] {
  return journalIds(host).flatMap((id) =>
    (tryReadJournal(host, state, id)?.steps ?? []).flatMap(({ step: { kind, place, edits } }) =>
      (kind === 'secret' ? edits : [])
        .flatMap(({ before, after }) => [parseSecrets(before), parseSecrets(after)])
        .flatMap((stored) => (stored ? [{ file: place.file, stored }] : [])),
    ),
  );
}

/** The backups of secret files, which outlast the journal of a run that was undone. `isOf` tells whose backup one is. */
export function backedUpSecretFiles(host: Host): { stored: SecretFile; isOf: (file: string) => boolean }[] {
  return namesIn(backupFolder(host)).flatMap((name) => {
    const backup = path.join(backupFolder(host), name);
    const stored = /^\{\s*"(?:version|server)":/.test(readHead(backup, 20))
      ? attempt(() => readSecretFile(host, backup))
      : undefined;
    return stored ? [{ stored, isOf: (file) => name.split('.')[1] === shortId(realPath(file)) }] : [];
  });
}

export async function eraseFromHistory(host: Host, state: State, erasure: Erasure): Promise<void> {
  const eraser = createEraser(erasure);
  for (const id of journalIds(host)) {
    const journal = tryReadJournal(host, state, id);
    // A damaged journal is of no use to `undo`, and cannot be searched reliably.
    if (!journal) {
      fs.rmSync(journalPath(host, id), { force: true });
      continue;
    }
    const steps = journal.steps.map((each) => erasedStep(each, erasure, eraser));
    if (
      equal(steps, journal.steps) &&
      !journal.steps.some(({ step }) =>
        loadsAnySecretFile(
          step.before,
          [...erasure.files].flatMap(([file, names]) => (file && names.length > 0 ? [file] : [])),
        ),
      )
    )
      continue;
    const erased = unique([...(journal.erased ?? []), erasure.label]);
    // Its paths have been brought up to date by reading it.
    const current = { ...journal, steps, erased, home: state.home, moves: state.moves?.length };
    await writePrivate(journalPath(host, id), JSON.stringify(current));
  }
  for (const backup of namesIn(backupFolder(host)).map((name) => path.join(backupFolder(host), name))) {
    const bytes = fs.readFileSync(backup);
    if (eraser.isIn(attempt(() => decode(bytes).text) ?? bytes.toString('latin1'))) fs.rmSync(backup);
  }
}

/** A secret file without these secrets. Undefined if it has no others. */
export function withoutErased(stored: SecretFile, names: string[]): SecretFile | undefined {
  const held = secretNamesIn(stored).filter((name) => names.includes(name));
  const rest = withoutSecrets(stored, names);
  if (secretNamesIn(rest).length === 0 && !rest.unused) return undefined;
  const removed = unique([...(stored.removed ?? []), ...held]);
  return { ...withoutLiteralValues(rest, names), ...(removed.length > 0 && { removed }) };
}

/** Replaces remembered manifest values with their digests, so that they can still be recognised. */
export function withoutLiteralValues(stored: SecretFile, names: string[]): SecretFile {
  const literals = mapValues(stored.literals, (value, name) =>
    names.includes(name) && !isLiteralDigest(value) ? literalDigest(value) : value,
  );
  return { ...stored, literals };
}

function erasedStep({ step, patches }: JournalStep, { files, keepsCommands }: Erasure, eraser: Eraser): JournalStep {
  const names = files.get(step.place.file) ?? [];
  const isOwnFile = step.kind === 'secret' && names.length > 0;
  const erase = (value: Json | undefined, name?: unknown): Json | undefined => {
    const stored = isOwnFile ? parseSecrets(value) : undefined;
    if (!stored) return value === undefined ? value : eraser.erase(value, typeof name === 'string' ? name : '');
    const isCommand = keepsCommands && names.every((name) => stored.commands?.[name]);
    const rest = isCommand ? withoutLiteralValues(stored, names) : withoutErased(stored, names);
    return rest && eraser.erase(secretFileText(rest));
  };
  const edits = step.edits.map((edit) => ({
    ...edit,
    before: erase(edit.before, edit.path.at(-1)),
    after: erase(edit.after, edit.path.at(-1)),
  }));
  const next = JSON.parse(
    JSON.stringify({ ...step, before: erase(step.before), after: erase(step.after), edits }),
  ) as Step;
  // Without its patches a step is still reversed, by value.
  const isTainted =
    isOwnFile || patches.some(({ lead, from, to, tail }) => [lead, from, to, tail].some(eraser.isPartlyIn));
  return { step: next, patches: isTainted ? [] : patches };
}

/** Whether an entry names one of these secret files. A project's file has the project's id after the entry's. */
function loadsAnySecretFile(entry: Json | undefined, files: string[]): boolean {
  const text = JSON.stringify(entry ?? null);
  return files.some((file) => text.includes(path.basename(file, '.json').replace(/(?<=^project\..*)\.\w+$/, '')));
}

function parseSecrets(text: Json | undefined): SecretFile | undefined {
  return typeof text === 'string' ? attempt(() => ({ ...noSecrets, ...JSON.parse(text) })) : undefined;
}

function journalIds(host: Host): string[] {
  return namesIn(statePath(host, 'journal')).map((name) => path.basename(name, '.json'));
}
