import fs from 'node:fs';
import path from 'node:path';
import { encode } from '../formats/encoding.ts';
import { Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { sleep, takeClientLock } from '../host/lock.ts';
import { assertWritable, removeEmptyFolders, removeIfUnchanged, writeAtomically } from '../host/write.ts';
import { readSnapshot, type Snapshot } from './files.ts';
import type { Created, Place } from './state.ts';
import { type Draft, perform, type Step, startDraft } from './step.ts';

/** The steps of one run that concern one file. */
export interface FileWork {
  place: Place;
  steps: Step[];
  /** What mcprig had created in the file before these steps. */
  created: Created | undefined;
  /** Pass over an edit whose value has changed, rather than fail. */
  lenient?: boolean;
}

export interface Written {
  draft: Draft;
  /** What the file holds now. */
  bytes: Buffer | undefined;
}

const ATTEMPTS = 12;

/** Reads the file again and performs the steps on it. `known` is kept if nothing has changed under it. */
export async function rehearse(host: Host, work: FileWork, known?: Draft): Promise<Draft> {
  const snapshot = await readSnapshot(host, work.place, known?.snapshot);
  if (snapshot === known?.snapshot) return known;
  const draft = startDraft(snapshot, work.created);
  for (const step of work.steps) perform(draft, step, work.lenient);
  return draft;
}

/** The one write path: the client's lock, a backup, and an atomic write that starts over if the bytes moved. */
export async function land(
  host: Host,
  work: FileWork,
  rehearsed?: Draft,
  backUp?: (old: Snapshot) => Promise<void>,
): Promise<Written> {
  const { place } = work;
  const isInPlace = fs.existsSync(path.dirname(place.file));
  let emptied: string[] = [];
  const release = place.locked && isInPlace ? await takeClientLock(host, place.file) : undefined;
  try {
    let draft = rehearsed ?? (await rehearse(host, work));
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const { snapshot, document, created } = draft;
      if (document.text === snapshot.document.text) return { draft, bytes: snapshot.bytes };
      assertWritable(snapshot.real, tilde(host, place.file));
      await backUp?.(snapshot);
      if (draft.deleted && removeIfUnchanged(snapshot.real, snapshot.bytes)) {
        emptied = created.folders ?? [];
        return { draft, bytes: undefined };
      }
      if (!draft.deleted) {
        const bytes = encode(document.text, draft.encoding);
        fs.mkdirSync(path.dirname(snapshot.real), { recursive: true, mode: place.secret ? 0o700 : undefined });
        // Users add tokens to a client's file later, so a new one of their own is private from the start.
        const mode = place.shared ? undefined : 0o600;
        if (await writeAtomically(snapshot.real, bytes, { mode, expect: snapshot })) return { draft, bytes };
      }
      await sleep(Math.random() * 10 * attempt);
      draft = await rehearse(host, work, draft);
    }
    throw new Failure(`${tilde(host, place.file)} keeps changing.`, 'Quit the client, then run the command again.');
  } finally {
    release?.();
    removeEmptyFolders(emptied);
  }
}
