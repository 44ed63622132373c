import path from 'node:path';
import { equal, isEmpty, type JsonMap, mapValues } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { gitRoot, isProjectFile, projectRoot, refuseTrackedLink } from '../host/git.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { exists, realPath, tryStat } from '../host/read.ts';
import type { Manifest, RulesText } from '../manifest/schema.ts';
import { expandPaths } from '../manifest/variables.ts';
import { buildFolder, readPackRecord } from '../store/pack-record.ts';
import { findPackFolder, listSetupReceipts } from '../store/setups.ts';
import type { Setup, State } from '../store/state.ts';
import { type Interpreted, interpret } from './interpret.ts';
import { isPersonal, localFilePath, parseLocal, personalPart, withOverrides } from './overrides.ts';
import { readPaste, type WrittenManifest } from './paste.ts';
import type { Reading } from './pasted.ts';
import { findOrigin, withoutPastedApprovals } from './provenance.ts';
import { readSmallText } from './read-text.ts';

export interface Loaded extends Interpreted {
  /** The manifest before its texts were interpreted, and how they are to be read. It may hold secrets. */
  written: Manifest;
  style: Reading['style'];
  /** Diagnostics from parsing the source text. */
  notices: Diagnostic[];
  /** The text of its rules file. */
  rules?: string;
  /** The file, the URL, or `builtin:NAME`. Standard input, a link and `add` have none. */
  source?: string;
  /** It came from standard input. */
  piped?: true;
  /** The project that contains it, or its URL. Such a manifest is untrusted until the user approves it. */
  origin?: string;
  /** What the mcprig.local.json beside it holds. */
  local?: JsonMap;
  /** True if this manifest was built from mcprig.local.json, and that file has tool filters. */
  hidesTools?: boolean;
  record?: Setup['record'];
  git?: Setup['git'];
  clientRules?: Setup['clientRules'];
  /** Where its relative paths start. */
  folder: string;
}

interface ManifestLoadOptions {
  /** For a manifest that the user did not name: the project that it was found in. */
  project?: string;
  /** The user is its author, unless it is in a git repository. */
  isOwn?: boolean;
  /** File contents, by path, to use instead of what is on disk. */
  texts?: Map<string, string>;
}

export async function loadManifestFile(
  host: Host,
  file: string,
  whose: ManifestLoadOptions = {},
  state?: State,
): Promise<Loaded> {
  const named = path.resolve(host.cwd, file);
  const inFolder = ['mcprig.json', 'plugin.json'].map((name) => path.join(named, name));
  const given = tryStat(named)?.isDirectory() ? (inFolder.find(exists) ?? (inFolder[0] as string)) : named;
  const folder = realPath(path.dirname(given));
  const source = path.join(folder, path.basename(given));
  if (isPersonal({ source })) return loadPersonal(host, await loadManifestFile(host, folder, whose, state));
  const text = whose.texts?.get(source) ?? readSmallText(host, source);
  if (text === undefined)
    throw usageFailure(
      `There is no manifest at ${tilde(host, source)}.`,
      'Check the path, or use: mcprig add NAME -- COMMAND',
    );
  const read =
    path.basename(source) === 'plugin.json'
      ? (await import('./agent-plugin.ts')).readAgentPlugin(host, source)
      : await readPaste(text, tilde(host, source));
  const written =
    read.style === 'snippet' && path.basename(source) !== 'mcprig.json' ? withoutPastedApprovals(read) : read;
  const hasRules = ({ id, source: own, manifest }: Setup): boolean =>
    own === source &&
    equal(manifest.rules, written.manifest.rules) &&
    listSetupReceipts(state as State, id).some(({ run }) => run);
  const origin = gitRoot(host, folder) ?? whose.project ?? (whose.isOwn ? undefined : findOrigin(host, folder));
  const localFile = localFilePath(source);
  if (localFile) await refuseTrackedLink(host, localFile, realPath(localFile));
  const localText = localFile && (whose.texts?.get(localFile) ?? readSmallText(host, localFile));
  const local = localFile && localText ? parseLocal(localText, written.manifest, tilde(host, localFile)) : undefined;
  const record =
    written.manifest.version && findPackFolder(host, { source }) ? readPackRecord(host, folder) : undefined;
  const own = record ? buildFolder(folder, written.manifest, record.files) : folder;
  return { ...loadedFrom(host, written, own, origin, state?.setups.some(hasRules)), source, local };
}

/** The user's overrides of a team's manifest, as a manifest of their own. */
export function loadPersonal(
  { platform }: Host,
  { written: team, local, style, folder, origin, source }: Loaded,
): Loaded {
  const written = personalPart(withOverrides(team, platform, local), local);
  return {
    ...interpret(written, { style }),
    written,
    style,
    notices: [],
    folder,
    origin,
    source: localFilePath(source),
    hidesTools: [local?.denyTools, local?.onlyTools].some((table) => !isEmpty(table)),
  };
}

/** `isInUse`: this manifest has already been applied, with the same rules file. */
export function loadedFrom(
  host: Host,
  { manifest, style, diagnostics }: WrittenManifest,
  folder: string,
  origin?: string,
  isInUse = false,
): Loaded {
  const loaded = { ...interpret(manifest, { style }), written: manifest, style, notices: diagnostics, folder, origin };
  if (!manifest.rules) return loaded;
  const textOfRules = (part: RulesText): string | undefined => {
    const { file, text } = typeof part === 'string' ? { file: part, text: undefined } : part;
    return file === undefined ? text : rulesIn(host, file, { folder, origin }, isInUse);
  };
  const byClient = typeof manifest.rules === 'string' ? undefined : manifest.rules.clients;
  const clientRules = byClient && mapValues(byClient, (part) => part && (textOfRules(part) ?? ''));
  return { ...loaded, rules: textOfRules(manifest.rules), clientRules };
}

function rulesIn(
  host: Host,
  written: string,
  { folder, origin }: Pick<Loaded, 'folder' | 'origin'>,
  isInUse: boolean,
): string {
  const variables = { home: host.home, manifestDir: folder, project: projectRoot(host, host.cwd) };
  const file = path.resolve(folder, expandPaths(written, variables));
  // Approval covers only a path outside the project. A path inside it may have become a link since then.
  const isAgreed = origin && isInUse && within(origin, file) === undefined;
  if (origin && !isAgreed && !(path.isAbsolute(origin) && isProjectFile(origin, realPath(file)))) {
    throw usageFailure(
      `The manifest from ${tilde(host, origin)} takes its rules from ${tilde(host, realPath(file))}, which is not one of its own files.`,
      'It was not read. Keep the manifest and its rules file together in one project.',
      'outside-project',
    );
  }
  const rules = readSmallText(host, file);
  if (rules === undefined)
    throw usageFailure(
      `The rules file ${tilde(host, file)} does not exist.`,
      'Create it, or correct "rules" in the manifest.',
      'invalid-manifest',
    );
  return rules;
}

/** The nearest mcprig.json from the current folder up to the project's root, if there is one. */
export async function loadNearestManifest(host: Host, state?: State): Promise<Loaded | undefined> {
  const start = realPath(host.cwd);
  const root = projectRoot(host, start);
  for (let folder = start; ; folder = path.dirname(folder)) {
    const file = path.join(folder, 'mcprig.json');
    if (exists(file)) {
      await refuseTrackedLink(host, file, realPath(file));
      return loadManifestFile(host, file, { project: root }, state);
    }
    if (folder === (root ?? start)) return undefined;
  }
}
