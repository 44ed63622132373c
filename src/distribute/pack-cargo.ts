import path from 'node:path';
import { decode } from '../formats/encoding.ts';
import { asFailure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { MiB, readBytes, statOf } from '../host/read.ts';
import { exposedSecrets } from '../secrets/literals.ts';
import { embeddedSecrets } from '../secrets/recognise.ts';
import { type Loaded, loadManifestFile } from '../sources/load.ts';
import { sha256 } from './pack-layout.ts';

/** The texts that a pack's installers carry. An absent one is empty. */
export interface Cargo {
  /** Safe as a folder's name on every platform. */
  name: string;
  manifest: string;
  rules: string;
  preInstall: { shell: string; powerShell: string };
}

/** Reads what is to be published, and refuses what must not be or would not work on another machine. */
export async function readCargo(host: Host, manifestFile: string, preInstallFiles: string[]): Promise<Cargo> {
  const loaded = await loadManifestFile(host, manifestFile);
  const { $schema: _, ...manifest } = loaded.manifest;
  const cargo = {
    name: folderName(manifest.name ?? Object.keys(manifest.mcpServers ?? {})[0]),
    // Written from the parsed value, so that comments stay private.
    manifest: `${JSON.stringify({ ...manifest, rules: manifest.rules && 'rules.md' }, null, 2)}\n`,
    rules: manifest.rules ? loaded.rules || '\n' : '',
    preInstall: {
      // A shell takes the carriage returns of a Windows editor for part of each command.
      shell: readScript(host, preInstallFiles, false).replaceAll('\r\n', '\n'),
      powerShell: readScript(host, preInstallFiles, true),
    },
  };
  refuseSecrets(loaded, cargo);
  if (preInstallFiles.length === 0) refuseLocalFiles(loaded);
  if ([cargo.rules, cargo.preInstall.shell].some((text) => text.includes('\0'))) {
    throw usageFailure('The rules file or the pre-install script holds a NUL byte.', 'A pack carries only text.');
  }
  return cargo;
}

function folderName(name: string | undefined): string {
  if (name === undefined) throw usageFailure('A manifest without servers needs a name to be packed.', 'Add "name".');
  const plain = name.replaceAll(/[^\w-]+/g, '-').slice(0, 60);
  return plain === name ? name : `${plain}-${sha256(name).slice(0, 8)}`;
}

function readScript(host: Host, files: string[], powerShell: boolean): string {
  const [file, second] = files.filter((each) => /\.ps1$/i.test(each) === powerShell);
  if (file === undefined) return '';
  if (second !== undefined) {
    throw usageFailure(`--pre-install names both ${file} and ${second}.`, 'Give at most one .ps1 file and one other.');
  }
  try {
    const bytes = readBytes(path.resolve(host.cwd, file), MiB, file);
    if (!bytes?.length) throw usageFailure(`The pre-install script ${file} is missing or empty.`, 'Check the path.');
    return decode(bytes).text;
  } catch (error) {
    const { message, fix } = asFailure(error, file);
    throw usageFailure(message, fix);
  }
}

function refuseSecrets({ manifest, literals }: Loaded, cargo: Cargo): void {
  const launches = [
    ...Object.entries(manifest.mcpServers ?? {}).map(([name, server]) => [`the server "${name}"`, server] as const),
    ...(manifest.hooks ?? []).map((hook) => [`the ${hook.event} hook`, hook] as const),
  ];
  const texts = {
    'the manifest': cargo.manifest,
    'the rules file': cargo.rules,
    'the pre-install script': Object.values(cargo.preInstall).join('\n'),
  };
  const [place] = [
    ...literals.map(({ server, name }) => `${name} of the server "${server}"`),
    ...launches.filter(([, launch]) => exposedSecrets(launch).length > 0).map(([label]) => label),
    ...Object.entries(texts).flatMap(([label, text]) => (embeddedSecrets(text).length > 0 ? [label] : [])),
  ];
  if (place === undefined) return;
  throw usageFailure(
    `There is a secret in ${place}, and a pack is public. Nothing was written.`,
    'Take the value out. Name it under "secrets", or as ${NAME} in a header, and each user is asked for their own.',
  );
}

function refuseLocalFiles({ manifest, folder }: Loaded): void {
  const isLocal = (word: string): boolean =>
    word.includes('${manifestDir}') || (!path.isAbsolute(word) && statOf(path.join(folder, word))?.isFile() === true);
  for (const { command = [], args = [] } of [...Object.values(manifest.mcpServers ?? {}), ...(manifest.hooks ?? [])]) {
    const choices = [command].flat();
    const hasOnlyLocal = choices.every((choice) => /[\\/]/.test(choice) && isLocal(choice));
    const file = [...(hasOnlyLocal ? choices : []), ...args].find(isLocal);
    if (file === undefined) continue;
    throw usageFailure(
      `The manifest uses ${file}, which a pack does not carry. Nothing was written.`,
      'Name a command that users have, such as npx, or install the file with --pre-install.',
    );
  }
}
