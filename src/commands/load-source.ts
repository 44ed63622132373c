import path from 'node:path';
import { linkOwner } from '../clients/add-command.ts';
import { pluginFormats } from '../clients/plugin-formats.ts';
import { parseJson } from '../formats/json.ts';
import type { Json } from '../formats/value.ts';
import { attempt, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists, tryStat } from '../host/read.ts';
import { isPath } from '../launch/resolve.ts';
import { validateManifest } from '../manifest/parse.ts';
import { serverTables } from '../manifest/schema.ts';
import { memoryManifest } from '../memory/memory.ts';
import { readGitAddress } from '../sources/git/address.ts';
import type { FetchPolicy } from '../sources/git/load.ts';
import { interpret } from '../sources/interpret.ts';
import { type Loaded, loadedFrom, loadManifestFile, loadNearestManifest } from '../sources/load.ts';
import type { OfferSelection } from '../sources/offers.ts';
import { isServerRecord, readPaste } from '../sources/paste.ts';
import { isFolderSource, withoutPastedApprovals } from '../sources/provenance.ts';
import { readSmallText } from '../sources/read-text.ts';
import type { WayChooser } from '../sources/registry/load.ts';
import { packFolder } from '../store/setups.ts';
import type { State } from '../store/state.ts';

/** Loads the given manifest, or else the nearest mcprig.json if there is one. `readInput` supplies the text for `-`. */
export async function loadManifest(
  host: Host,
  given: string | undefined,
  readInput: () => Promise<string>,
  state?: State,
  choosing: WayChooser & { fetching?: FetchPolicy } = {},
): Promise<Loaded | undefined> {
  if (given === undefined) return loadNearestManifest(host, state);
  const file = path.resolve(host.cwd, given);
  if (hasOffers(host, given)) return (await loadOffers(host, given, choosing.fetching ?? { mayFetch: true }))[0];
  const text = given === '-' ? await readInput() : tryStat(file)?.isFile() ? readSmallText(host, file) : undefined;
  const value = text?.includes('"version"') ? attempt(() => parseJson(text).get([])) : undefined;
  if (isServerRecord(value)) {
    const [{ loadRecord }, { readRecord }] = await Promise.all([
      import('../sources/registry/load.ts'),
      import('../sources/registry/record.ts'),
    ]);
    const record = readRecord(value);
    if (typeof record === 'string')
      throw usageFailure(`This server.json cannot be used: ${record}.`, 'Correct it.', 'invalid-manifest');
    const loaded = await loadRecord(host, record, choosing);
    return { ...loaded, record: loaded.record && { ...loaded.record, file: given === '-' ? given : file } };
  }
  if (given === '-')
    return {
      ...loadedFrom(host, withoutPastedApprovals(await readPaste(text as string, 'standard input')), host.cwd),
      piped: true,
    };
  if (linkOwner(given)) return loadedFrom(host, withoutPastedApprovals(await readPaste(given, 'the link')), host.cwd);
  if (/^https?:\/\//.test(given)) return (await import('../sources/url.ts')).loadManifestUrl(host, given);
  if (given.startsWith('builtin:')) return loadBuiltin(host, given);
  // A project may have a folder with the same name as the pack.
  const isHere = text !== undefined || ['mcprig.json', 'plugin.json'].some((name) => exists(path.join(file, name)));
  const stored = isHere || isPath(given) ? undefined : path.join(packFolder(host, given), 'mcprig.json');
  return loadManifestFile(host, stored && exists(stored) ? stored : given, undefined, state);
}

/** Whether an argument is a repository, or a folder whose skills and plugins have to be looked for. */
export function hasOffers(host: Host, given: string): boolean {
  const folder = path.resolve(host.cwd, given);
  if (readGitAddress(given) || isFolderSource(given)) return true;
  if (!tryStat(folder)?.isDirectory() || exists(path.join(folder, 'mcprig.json'))) return false;
  // A project may have a folder with the same name as a pack.
  const isPack = !isPath(given) && exists(packFolder(host, given));
  return (
    !isPack &&
    (pluginFormats.some(({ manifest }) => exists(path.join(folder, manifest))) ||
      !exists(path.join(folder, 'plugin.json')))
  );
}

/** Loads the skills and plugins that the user picked from a repository or a folder. */
export async function loadOffers(
  host: Host,
  given: string,
  fetching: FetchPolicy,
  picking: OfferSelection = {},
): Promise<Loaded[]> {
  const address = readGitAddress(given);
  if (address) return (await import('../sources/git/load.ts')).loadGit(host, address, fetching, picking);
  const { loadFolder, loadFolderSource } = await import('../sources/folder.ts');
  const file = path.resolve(host.cwd, given);
  return isFolderSource(given) ? [await loadFolderSource(host, file)] : loadFolder(host, file, picking, fetching);
}

/** Loads a manifest passed to the library. Unlike pasted text, it keeps its tool approvals: the caller wrote it. */
export async function loadManifestObject(host: Host, value: object): Promise<Loaded> {
  const text = JSON.stringify(value);
  if (isServerRecord(value as Json)) return (await loadManifest(host, '-', async () => text)) as Loaded;
  return loadedFrom(host, await readPaste(text, 'the manifest'), host.cwd);
}

/** The same manifest with its only server under another name. */
export function withServerName(host: Host, loaded: Loaded, name: string): Loaded {
  const { written, style, notices, folder, piped } = loaded;
  const [old, another] = Object.keys(written.mcpServers ?? {});
  if (old === undefined || another !== undefined)
    throw usageFailure('A name can be given only when the input has exactly one server.', 'Leave the name out.');
  const tables = serverTables.flatMap((key) => (written[key]?.[old] ? [[key, { [name]: written[key][old] }]] : []));
  const manifest = validateManifest({ ...written, ...Object.fromEntries(tables) }, () => 'mcprig add');
  return { ...loadedFrom(host, { manifest, style, diagnostics: notices }, folder), piped, record: loaded.record };
}

export function loadBuiltin(host: Host, source: string): Loaded {
  if (source !== 'builtin:memory') throw usageFailure(`There is no ${source}.`, 'Built in: builtin:memory.');
  const written = validateManifest(JSON.parse(memoryManifest.text), () => source);
  return {
    ...interpret(written, { style: 'manifest' }),
    written,
    style: 'manifest',
    notices: [],
    rules: memoryManifest.rules,
    source,
    folder: host.home,
  };
}
