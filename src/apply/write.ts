import fs from 'node:fs';
import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { decodeContent } from '../formats/content.ts';
import { encode } from '../formats/encoding.ts';
import { Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { readLinks, writeLinks } from '../host/links.ts';
import { type Lock, sleep, takeClientLock } from '../host/lock.ts';
import {
  assertWritable,
  dropUnusedIgnore,
  ignoreInGit,
  removeEmptyFolders,
  removeIfUnchanged,
  writeAtomically,
} from '../host/write.ts';
import { readSnapshot, type Snapshot } from '../inventory/files.ts';
import { perform, type Rendered, render, startDraft } from '../plan/draft.ts';
import type { ConfigFile, Created } from '../store/state.ts';
import type { Step } from '../store/step.ts';

/** The steps of one run that concern one file. */
export interface FileSteps {
  place: ConfigFile;
  steps: Step[];
  /** What mcprig had created in the file before these steps. */
  created: Created | undefined;
  /** Skip an edit whose value has changed, rather than fail. */
  lenient?: boolean;
}

export interface Written {
  rendered: Rendered;
  /** What the file holds now. */
  bytes: Buffer | undefined;
}

const ATTEMPTS = 12;

/** Reads the file again and performs the steps on it. Returns `known` if the file has not changed. */
export async function replaySteps(host: Host, file: FileSteps, known?: Rendered): Promise<Rendered> {
  const snapshot = await readSnapshot(host, file.place, { known: known?.snapshot });
  if (snapshot === known?.snapshot) return known;
  const draft = startDraft(snapshot, file.created);
  for (const step of file.steps) perform(draft, step, file.lenient);
  return render(draft);
}

export interface WriteHooks {
  /** The steps' result, if it has been worked out already. */
  replayed?: Rendered;
  backUp?: (old: Snapshot) => Promise<void>;
  /** mcprig's own lock, which must still be held when the file is replaced. */
  lock: Lock;
}

/** The only write path: takes the client's lock, backs up, and writes atomically, retrying if the file changed. */
export async function writeSteps(
  host: Host,
  file: FileSteps,
  { replayed, backUp, lock }: WriteHooks,
): Promise<Written> {
  const { place, steps } = file;
  let rendered = replayed ?? (await replaySteps(host, file));
  // Return before taking the client's lock, so that a stuck client cannot block a run with nothing to write.
  if (rendered.text === rendered.original) return { rendered, bytes: rendered.snapshot.bytes };
  const style = place.locked && steps.flatMap(({ clients }) => clients.flatMap((id) => clientById(id).locks ?? []))[0];
  const clientLock =
    style && fs.existsSync(path.dirname(place.file)) ? await takeClientLock(host, place.file, style) : undefined;
  const guard = (): void => {
    lock.assertHeld();
    clientLock?.assertHeld();
  };
  let emptied: string[] = [];
  try {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const { snapshot, text, created, deleted, encoding } = rendered;
      if (text === rendered.original) return { rendered, bytes: snapshot.bytes };
      assertWritable(snapshot.real, tilde(host, place.file));
      await backUp?.(snapshot);
      guard();
      if (place.format === 'links') {
        writeLinks(snapshot.real, rendered.original, text);
        return { rendered, bytes: readLinks(snapshot.real) };
      }
      if (deleted && removeIfUnchanged(snapshot.real, snapshot.bytes)) {
        if (place.secret) dropUnusedIgnore(path.dirname(snapshot.real));
        emptied = created.folders ?? [];
        return { rendered, bytes: undefined };
      }
      if (!deleted) {
        const whole = place.format === 'bytes' ? decodeContent(text) : undefined;
        const bytes = whole?.bytes ?? encode(text, encoding);
        fs.mkdirSync(path.dirname(snapshot.real), { recursive: true, mode: place.secret ? 0o700 : undefined });
        if (place.secret) ignoreInGit(path.dirname(snapshot.real));
        // Users may add tokens to a client's file later, so a new file that is not shared is private from the start.
        const mode = place.shared || whole ? undefined : 0o600;
        if (
          await writeAtomically(snapshot.real, bytes, { mode, executable: whole?.executable, expect: snapshot, guard })
        )
          return { rendered, bytes };
      }
      await sleep(Math.random() * 10 * attempt);
      rendered = await replaySteps(host, file, rendered);
    }
    throw new Failure(
      'file-changed',
      `${tilde(host, place.file)} keeps changing.`,
      'Quit the client, then run the command again.',
    );
  } finally {
    clientLock?.release();
    removeEmptyFolders(emptied);
  }
}
