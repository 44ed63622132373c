import path from 'node:path';
import { parsePack, storedFiles } from '../distribute/pack-file.ts';
import { openPublished } from '../distribute/published.ts';
import { asStoredOn, decodeContent, digestContent, encodeContent } from '../formats/content.ts';
import { equal, mapValues } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { type Host, variable } from '../host/host.ts';
import { isExecutable, MiB, namesIn, readBytes } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { redact } from '../secrets/redact.ts';
import { type Loaded, loadedFrom } from '../sources/load.ts';
import { readPaste } from '../sources/paste.ts';
import {
  buildFolder,
  PACK_FILE,
  PACK_RECORD,
  type Pack,
  type PackRecord,
  readPackRecord,
} from '../store/pack-record.ts';
import { findPackFolder, packFolder } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';

/** A pack on this machine, with the setups that were made from it. */
export interface StoredPack {
  name: string;
  folder: string;
  record?: PackRecord;
  setups: Setup[];
}

const PACK_LIMIT = 32 * MiB;

export function storedPacks({ host, state, exists }: Context): StoredPack[] {
  const packs = path.dirname(packFolder(host, 'any'));
  return namesIn(packs)
    .map((name) => path.join(packs, name))
    .filter((folder) => exists(path.join(folder, 'mcprig.json')))
    .map((folder) => {
      const record = readPackRecord(host, folder);
      const setups = state.setups.filter(
        (setup) => findPackFolder(host, setup) === folder && exists(setup.project ?? host.home),
      );
      return { name: record?.name ?? path.basename(folder), folder, record, setups };
    });
}

/** Reads the pack that an installer downloaded, and records the address that the installer used. */
export function readPackFile(host: Host, file: string): Pack {
  const bytes = readBytes(path.resolve(host.cwd, file), PACK_LIMIT);
  if (!bytes) throw usageFailure(`There is no pack at ${file}.`, 'Check the path.');
  const pack = parsePack(bytes, file);
  return { ...pack, url: variable(host, 'MCPRIG_BASE_URL') ?? pack.url };
}

/** A pack as it is stored now. Undefined for one that has no record. */
export function readStoredPack(host: Host, folder: string): Pack | undefined {
  const record = readPackRecord(host, folder);
  if (!record) return undefined;
  const files = Object.keys(record.files).flatMap((name) => {
    const file = path.join(folder, name);
    const bytes = readBytes(file, PACK_LIMIT);
    return bytes ? [[name, encodeContent(bytes, isExecutable(host, file))]] : [];
  });
  return { name: record.name, url: record.url, files: Object.fromEntries(files) };
}

/** Downloads the pack again, and returns it if it differs from the stored one. */
export async function newerPack(
  context: Context,
  { name, record, setups }: StoredPack,
): Promise<(Pack | Diagnostic)[]> {
  if (!record)
    return [
      note(
        'warn',
        'not-pinned',
        `It is not known where ${name} came from. Run its installer again to record its address.`,
      ),
    ];
  const pack = await downloadPack(context, record.url);
  if (pack.name !== name)
    throw new Failure(
      'source-changed',
      `${redact(record.url)} now has another pack, "${pack.name}".`,
      'If you want that, run its installer.',
    );
  // A killed update may have stored the pack without switching its setups to it.
  const { folder } = await loadPack(context.host, pack);
  return equal(mapValues(pack.files, digestContent), record.files) && setups.every((setup) => setup.folder === folder)
    ? []
    : [pack];
}

export async function downloadPack(context: Context, url: string): Promise<Pack> {
  const { verified } = await openPublished(context.host, url, may(context, 'plain-http'));
  return { ...parsePack(await verified(PACK_FILE, PACK_LIMIT), `The pack at ${redact(url)}`), url };
}

/** Whether storing this pack would overwrite what the user has changed in the stored one's manifest. */
export function isManifestEdited(host: Host, { name, files }: Pack): boolean {
  const folder = packFolder(host, name);
  const [recorded, found] = [
    readPackRecord(host, folder)?.files['mcprig.json'],
    readBytes(path.join(folder, 'mcprig.json'), PACK_LIMIT),
  ];
  if (!recorded || !found) return false;
  return digestContent(encodeContent(found)) !== recorded && encodeContent(found) !== files['mcprig.json'];
}

/** A pack's manifest as it will read once it is stored. */
export async function loadPack(host: Host, { name, files }: Pack): Promise<Loaded> {
  const folder = packFolder(host, name);
  const written = await readPaste(
    decodeContent(files['mcprig.json'] as string).bytes.toString(),
    `The manifest of ${name}`,
  );
  return {
    ...loadedFrom(host, written, buildFolder(folder, written.manifest, mapValues(files, digestContent))),
    source: path.join(folder, 'mcprig.json'),
  };
}

/** Stores a pack's files and removes those that it no longer has. Other files in the folder belong to the server. */
export function packClaims({ host }: Context, pack: Pack): DirectClaim[] {
  const folder = packFolder(host, pack.name);
  const record: PackRecord = { version: 1, ...pack, files: mapValues(pack.files, digestContent) };
  const files: Record<string, string | undefined> = {
    ...Object.fromEntries(storedFiles(host, folder).map((file) => [file, undefined])),
    ...pack.files,
    [PACK_RECORD]: encodeContent(Buffer.from(`${JSON.stringify(record, null, 2)}\n`)),
  };
  return Object.entries(files).map(([file, content]) => ({
    kind: 'pack',
    name: `${path.basename(folder)}/${file}`,
    clients: [],
    path: ['text'],
    place: { file: path.join(folder, file), format: 'bytes' },
    value: content && asStoredOn(host.platform, content),
  }));
}
