import fs from 'node:fs';
import path from 'node:path';
import { decode } from '../formats/encoding.ts';
import type { Json } from '../formats/value.ts';
import { equal, isMap, mapValues, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { namesIn } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import type { SecretFile } from '../secrets/file.ts';
import {
  isLiteralDigest,
  literalDigest,
  noSecrets,
  secretFileText,
  secretNamesIn,
  withoutSecrets,
} from '../secrets/file.ts';
import { backupFolder } from './backups.ts';
import type { JournalStep } from './journal.ts';
import { journalPath, survivingJournal } from './journal.ts';
import type { State } from './state.ts';
import { statePath } from './state.ts';
import type { Step } from './step.ts';

// Erases secrets from what mcprig keeps for `undo`: the journal and the backups. Callers hold the lock.

/** Takes a secret's place in the journal. It reads as a placeholder, so it never passes for a value. */
export const ERASED = '<DELETED_SECRET>';

export interface Erasure {
  /** Names it for `undo`: "API_KEY of notes". */
  label: string;
  values: string[];
  /** The secret files whose earlier versions lose these names. */
  files: string[];
  names: string[];
  /** Only values go: a command that prints one stays. */
  keepsCommands?: boolean;
}

/** A secret file's text as the journal has it, before and after each run that wrote the file. */
export function pastSecretFiles(host: Host, state: State): { file: string; stored: SecretFile }[] {
  return journalIds(host).flatMap((id) =>
    (survivingJournal(host, state, id)?.steps ?? []).flatMap(({ step: { kind, place, edits } }) =>
      (kind === 'secret' ? edits : [])
        .flatMap(({ before, after }) => [parseSecrets(before), parseSecrets(after)])
        .flatMap((stored) => (stored ? [{ file: place.file, stored }] : [])),
    ),
  );
}

export async function eraseFromHistory(host: Host, state: State, erasure: Erasure): Promise<void> {
  const eraser = eraserOf(erasure.values);
  for (const id of journalIds(host)) {
    const journal = survivingJournal(host, state, id);
    // A damaged journal is of no use to `undo`, and cannot be searched reliably.
    if (!journal) {
      fs.rmSync(journalPath(host, id), { force: true });
      continue;
    }
    const steps = journal.steps.map((each) => erasedStep(each, erasure, eraser));
    if (equal(steps, journal.steps) && !journal.steps.some(({ step }) => loadsOneOf(step.before, erasure.files)))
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

export function hasErasedSecret(value: Json | undefined): boolean {
  return JSON.stringify(value ?? null).includes(ERASED);
}

/** A secret file without these secrets. Undefined if it has no others. */
export function withoutErased(stored: SecretFile, names: string[]): SecretFile | undefined {
  const held = secretNamesIn(stored).filter((name) => names.includes(name));
  const rest = withoutSecrets(stored, names);
  if (secretNamesIn(rest).length === 0 && !rest.unused) return undefined;
  const removed = unique([...(stored.removed ?? []), ...held]);
  return { ...withoutLiteralValues(rest, names), ...(removed.length > 0 && { removed }) };
}

/** A manifest's value that the file remembers is still recognised by its digest. */
export function withoutLiteralValues(stored: SecretFile, names: string[]): SecretFile {
  const literals = mapValues(stored.literals, (value, name) =>
    names.includes(name) && !isLiteralDigest(value) ? literalDigest(value) : value,
  );
  return { ...stored, literals };
}

interface Eraser {
  isIn: (text: string) => boolean;
  /** Also a piece of one, as at the edge of a patch's context. */
  isPartlyIn: (text: string) => boolean;
  erase: (value: Json) => Json;
}

const PIECE = 6;

/** Finds values in the spellings that a config file, or a file's text inside the journal, gives them. */
export function eraserOf(values: string[]): Eraser {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const forms = unique(
    values
      .flatMap((value) => [
        value,
        ...value.split('\n').filter((line) => line.length >= 16 && !line.startsWith('-----')),
      ])
      .flatMap((value) => [
        escaped(escaped(value)),
        escaped(value),
        encodeURIComponent(value.toWellFormed()),
        value.replaceAll("'", "''"),
        value,
      ]),
  ).filter(Boolean);
  // A short value counts only as a word of its own, or it would match by chance.
  const sources = forms
    .sort((a, b) => b.length - a.length)
    .map((form) => (form.length < 8 ? `(?<![\\w/.-])${escapeRegExp(form)}(?![\\w/.-])` : escapeRegExp(form)));
  const pattern = new RegExp(sources.join('|') || '(?!)', 'g');
  const erase = (value: Json): Json => {
    if (typeof value === 'string') return value.replaceAll(pattern, ERASED);
    return Array.isArray(value) ? value.map(erase) : isMap(value) ? mapValues(value, erase) : value;
  };
  const isIn = (text: string): boolean => text.search(pattern) !== -1;
  const isPartlyIn = (text: string): boolean =>
    isIn(text) ||
    forms.some(
      (form) =>
        form.length > PIECE &&
        (text.includes(form.slice(0, PIECE)) ||
          text.includes(form.slice(-PIECE)) ||
          (text.length > PIECE && form.includes(text))),
    );
  return { isIn, isPartlyIn, erase };
}

function erasedStep(
  { step, patches }: JournalStep,
  { files, names, keepsCommands }: Erasure,
  eraser: Eraser,
): JournalStep {
  const isOwnFile = step.kind === 'secret' && files.includes(step.place.file);
  const erase = (value: Json | undefined): Json | undefined => {
    const stored = isOwnFile ? parseSecrets(value) : undefined;
    if (!stored) return value === undefined ? value : eraser.erase(value);
    const isCommand = keepsCommands && names.every((name) => stored.commands?.[name]);
    const rest = isCommand ? withoutLiteralValues(stored, names) : withoutErased(stored, names);
    return rest && eraser.erase(secretFileText(rest));
  };
  const edits = step.edits.map((edit) => ({ ...edit, before: erase(edit.before), after: erase(edit.after) }));
  const next = JSON.parse(
    JSON.stringify({ ...step, before: erase(step.before), after: erase(step.after), edits }),
  ) as Step;
  // Without its patches a step is still reversed, by value.
  const isTainted =
    isOwnFile || patches.some(({ lead, from, to, tail }) => [lead, from, to, tail].some(eraser.isPartlyIn));
  return { step: next, patches: isTainted ? [] : patches };
}

/** Whether an entry names one of these secret files. A project's file has the project's id after the entry's. */
function loadsOneOf(entry: Json | undefined, files: string[]): boolean {
  const text = JSON.stringify(entry ?? null);
  return files.some((file) => text.includes(path.basename(file, '.json').replace(/(?<=^project\..*)\.\w+$/, '')));
}

function parseSecrets(text: Json | undefined): SecretFile | undefined {
  return typeof text === 'string' ? attempt(() => ({ ...noSecrets, ...JSON.parse(text) })) : undefined;
}

function journalIds(host: Host): string[] {
  return namesIn(statePath(host, 'journal')).map((name) => path.basename(name, '.json'));
}

function escapeRegExp(text: string): string {
  return text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
