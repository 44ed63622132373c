// `memory model install` and `memory model remove`.

import fs from 'node:fs';
import path from 'node:path';
import { plural } from '../formats/words.ts';
import { attempt, interruption } from '../host/failure.ts';
import { absolutePath, type Host, tilde } from '../host/host.ts';
import { exists, MiB } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import { type Database, databaseFile, withDatabase } from './database.ts';
import { tryModel } from './embedder.ts';
import { countUnembedded } from './embeddings.ts';
import { finishJob, openJob, submitJob } from './jobs.ts';
import { installEngine } from './model-engine.ts';
import { downloadModelFile, modelFiles, modelFolder, modelHub, modelName, readModelFile } from './model-files.ts';
import { putPreference, savedPreferences } from './preferences.ts';
import type { Dialogue, Outcome } from './types.ts';

const files = Object.values(modelFiles);
const totalBytes = files.reduce((sum, file) => sum + file.bytes, 0);

export function install(host: Host, dialogue: Dialogue, given?: string): Promise<Outcome | undefined> {
  const folder = modelFolder(host);
  const source = given === undefined ? undefined : absolutePath(host, host.cwd, given);
  const fix = `Nothing was installed. The folder needs these files of ${modelName}: ${files.map(({ name }) => name).join(', ')}.`;
  const copies = source && files.map((file) => readModelFile(host, source, file, fix));
  const isWhole = files.every((file) => attempt(() => readModelFile(host, folder, file)));

  return withDatabase(host, async (database) => {
    const from = source ? `copied from ${tilde(host, source)}` : `downloaded from ${modelHub(host)}`;
    const plan = [
      `Model: ${modelName} (${Math.round(totalBytes / MiB)} MiB, Apache-2.0), ${isWhole ? 'already installed' : from}`,
      ...(host.self.script ? ['Engine: ONNX Runtime (MIT), fetched with npm unless already installed'] : []),
      `Folder: ${tilde(host, folder)}`,
      'Every client then searches by meaning too. The model runs on this machine, and no memory leaves it.',
    ];
    if (!(await dialogue.agree(plan))) return undefined;
    if (!isWhole) {
      const contents = copies || (await download(host, dialogue));
      for (const [at, { name }] of files.entries()) await writePrivate(path.join(folder, name), contents[at] as Buffer);
    }
    await installEngine(host, source);
    // Test the model first: once it is switched on, `store` depends on it.
    await tryModel(host);
    if (host.signal.aborted) throw interruption();

    const { unembedded, job } = switchOn(database);
    const backlog = `Job ${job} embeds ${plural(unembedded, 'earlier text')} while a memory server runs. Until then, they are found by keyword only.`;
    return {
      lines: ['The model is installed: search finds memories by meaning too.', ...(job ? [backlog] : [])],
      fields: { model: modelName, folder, unembedded, job: job ?? null },
    };
  });
}

export function remove(host: Host, dialogue: Dialogue): Promise<Outcome | undefined> {
  const folder = modelFolder(host);
  return withDatabase(host, async (database) => {
    if (!exists(folder) && !savedPreferences(host, database).model) {
      return { lines: ['No model is installed.'], fields: { removed: false } };
    }
    if (!(await dialogue.agree([`Delete ${tilde(host, folder)} and the vectors. All memories are kept.`])))
      return undefined;
    // The setting goes first, so that no server looks for files that are gone.
    if (exists(databaseFile(host))) switchOff(database);
    fs.rmSync(folder, { recursive: true, force: true });
    return { lines: ['The model is removed: search is by keyword.'], fields: { removed: true } };
  });
}

async function download(host: Host, { progress }: Dialogue): Promise<Buffer[]> {
  const contents: Buffer[] = [];
  let done = 0;
  const count = (bytes: number): void => {
    done += bytes;
    progress(done, totalBytes);
  };
  for (const file of files) contents.push(await downloadModelFile(host, file, count));
  return contents;
}

function switchOn(database: Database): { unembedded: number; job?: string } {
  return database.write(() => {
    putPreference(database, 'model', modelName);
    database.run('INSERT OR IGNORE INTO unembedded SELECT key FROM entries WHERE key NOT IN (SELECT key FROM vectors)');
    const unembedded = countUnembedded(database);
    if (unembedded === 0) return { unembedded };
    return { unembedded, job: openJob(database, 'embed')?.id ?? submitJob(database, { kind: 'embed' }) };
  });
}

function switchOff(database: Database): void {
  database.write(() => {
    putPreference(database, 'model', undefined);
    database.open().exec('DELETE FROM vectors; DELETE FROM unembedded');
    const job = openJob(database, 'embed');
    if (job) finishJob(database, job.id, { error: 'The model was removed.' });
  });
}
