import path from 'node:path';
import { decode } from '../formats/encoding.ts';
import { TextError } from '../formats/syntax.ts';
import { asFailure, usageFailure } from '../host/failure.ts';
import { gitRoot, isProjectFile, projectRoot, refuseTrackedLink } from '../host/git.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { exists, MiB, readBytes, realPath, statOf } from '../host/read.ts';
import { parseManifest } from '../manifest/parse.ts';
import type { Manifest } from '../manifest/schema.ts';
import { expandPaths } from '../manifest/variables.ts';
import { type Literal, withoutLiterals } from '../secrets/literals.ts';

export interface Loaded {
  /** Unresolved, and free of secrets. */
  manifest: Manifest;
  literals: Literal[];
  /** The text of its rules file. */
  rules?: string;
  /** The file, or `builtin:NAME`. Standard input and `add` have none. */
  source?: string;
  /** It came from standard input. */
  piped?: true;
  /** The repository that it lies in, or its URL. Such a manifest is someone else's until the user agrees to it. */
  origin?: string;
  /** Where its relative paths start. */
  folder: string;
}

/** `project` is given for a manifest that the user did not name: it is that project's, even with no git. */
export function loadManifestFile(host: Host, file: string, project?: string): Loaded {
  const named = path.resolve(host.cwd, file);
  const given = statOf(named)?.isDirectory() ? path.join(named, 'mcprig.json') : named;
  const source = path.join(realPath(path.dirname(given)), path.basename(given));
  const text = readSmallText(host, source);
  if (text === undefined) {
    throw usageFailure(
      `There is no manifest at ${tilde(host, source)}.`,
      'Check the path, or use: mcprig add NAME -- COMMAND',
    );
  }
  const folder = path.dirname(source);
  return {
    ...loadedFrom(host, parseManifest(text, tilde(host, source)), folder, gitRoot(host, folder) ?? project),
    source,
  };
}

export async function loadManifestStream(host: Host, stream: AsyncIterable<Buffer>): Promise<Loaded> {
  const label = 'standard input';
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MiB)
      throw usageFailure(`The manifest on ${label} is larger than the limit of 1 MiB.`, 'Make it smaller.');
    chunks.push(chunk);
  }
  return { ...loadedFrom(host, parseManifest(textOf(Buffer.concat(chunks), label), label), host.cwd), piped: true };
}

export function loadedFrom(host: Host, manifest: Manifest, folder: string, origin?: string): Loaded {
  const loaded = { ...withoutLiterals(manifest), folder, origin };
  if (!manifest.rules) return loaded;
  const variables = { home: host.home, manifestDir: folder, project: projectRoot(host, host.cwd) };
  const file = path.resolve(folder, expandPaths(manifest.rules, variables));
  if (origin && !isProjectFile(origin, realPath(file))) {
    throw usageFailure(
      `The manifest in ${tilde(host, origin)} takes its rules from ${tilde(host, realPath(file))}, which is not a file of that project.`,
      'It was not read. Keep the rules file in the project.',
      'outside-project',
    );
  }
  const rules = readSmallText(host, file);
  if (rules === undefined) {
    throw usageFailure(
      `The rules file ${tilde(host, file)} does not exist.`,
      'Create it, or correct "rules" in the manifest.',
    );
  }
  return { ...loaded, rules };
}

/** The nearest mcprig.json, if there is one. */
export async function loadNearestManifest(host: Host): Promise<Loaded | undefined> {
  const file = nearestManifest(host);
  if (!file) return undefined;
  await refuseTrackedLink(host, file, realPath(file));
  return loadManifestFile(host, file, projectRoot(host, host.cwd));
}

/** The nearest mcprig.json from the current folder up to the project's root. */
function nearestManifest(host: Host): string | undefined {
  const start = realPath(host.cwd);
  const root = projectRoot(host, start) ?? start;
  for (let folder = start; within(root, folder) !== undefined; folder = path.dirname(folder)) {
    if (exists(path.join(folder, 'mcprig.json'))) return path.join(folder, 'mcprig.json');
    if (folder === root) break;
  }
  return undefined;
}

function readSmallText(host: Host, file: string): string | undefined {
  let bytes: Buffer | undefined;
  try {
    bytes = readBytes(file, MiB, tilde(host, file));
  } catch (error) {
    const { message, fix } = asFailure(error);
    throw usageFailure(message, fix);
  }
  return bytes && textOf(bytes, tilde(host, file));
}

function textOf(bytes: Buffer, label: string): string {
  try {
    return decode(bytes).text;
  } catch (error) {
    throw error instanceof TextError ? usageFailure(error.in(label), error.fix) : error;
  }
}
