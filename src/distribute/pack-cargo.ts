import path from 'node:path';
import { encodeContent, type FileTree } from '../formats/content.ts';
import { decode } from '../formats/encoding.ts';
import { mapValues } from '../formats/value.ts';
import { asFailure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { MiB, readBytes, tryStat } from '../host/read.ts';
import { isPath } from '../launch/resolve.ts';
import { readCopied } from '../manifest/parts.ts';
import type { RulesText, Server } from '../manifest/schema.ts';
import { findFileWithSecret, findSecretLine } from '../secrets/files.ts';
import { exposedSecrets } from '../secrets/literals.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { interpret } from '../sources/interpret.ts';
import { type Loaded, loadManifestFile } from '../sources/load.ts';
import { withOverrides } from '../sources/overrides.ts';
import { skillsIn } from '../sources/skills.ts';
import { readTree, treePath } from '../sources/tree.ts';
import { PACK_RECORD, type Pack } from '../store/pack-record.ts';
import { serverIn } from '../store/setups.ts';
import { type ScriptStep, scriptName, scriptSteps } from './pack-file.ts';

/** The files that a pack carries besides its manifest, its rules and its skills. */
export interface PackExtras {
  preInstall?: string[];
  postInstall?: string[];
  onRemove?: string[];
  include?: string[];
}

/** Reads the files to publish. Refuses secrets, and anything that would not work on another machine. */
export async function readPackContents(
  host: Host,
  manifestFile: string,
  url: string,
  loading: PackExtras,
): Promise<Pack> {
  const loaded = await loadManifestFile(host, manifestFile, { isOwn: true });
  const { folder, written, rules, clientRules } = loaded;
  const { $schema: _, ...interpreted } = loaded.manifest;
  const name = interpreted.name ?? Object.keys(interpreted.mcpServers ?? {})[0];
  if (name === undefined) throw usageFailure('A manifest without servers needs a name to be packed.', 'Add "name".');

  const given = {
    'pre-install': loading.preInstall,
    'post-install': loading.postInstall,
    'on-remove': loading.onRemove,
  };
  const scripts: FileTree = Object.assign(
    {},
    ...scriptSteps.flatMap((step) => [false, true].map((isPs) => readScript(host, step, given[step] ?? [], isPs))),
  );
  const skills = (interpreted.skills ?? []).map((item) => readCopied(item).path);
  const assets = Object.values(interpreted.files ?? {}).flatMap((own) =>
    Object.values(own).map((item) => readCopied(item).path),
  );
  const included = readTree(host, folder, [...skills, ...assets, ...(loading.include ?? [])]);
  const named = loading.preInstall ? [] : namedFiles(loaded, included);
  const carried = readTree(host, folder, [...Object.keys(included), ...named]);
  skillsIn(() => carried, skills, folder);
  const taken = Object.keys(carried).find((file) => [PACK_RECORD, ...scriptSteps].includes(file.replace(/\.ps1$/, '')));
  if (taken) throw usageFailure(`The file name ${taken} is reserved in a pack.`, 'Rename that file.');

  const asText = (text: string): RulesText => ({ text: text || '\n' });
  const packed = (server: Server, platforms: Server['platforms']): Server => ({
    ...server,
    // The manifest is previewed before its files are unpacked, so a relative path could not be recognised then.
    args: server.args?.map((arg, at) =>
      at === server.args?.findIndex((each) => !each.startsWith('-')) && !server.cwd && carried[treePath(arg)]
        ? `\${manifestDir}/${treePath(arg)}`
        : arg,
    ),
    platforms,
  });
  const mcpServers =
    interpreted.mcpServers &&
    mapValues(interpreted.mcpServers, (server, key) => {
      const { platforms, alternatives } = serverIn(written, key) as Server;
      return (
        server.alternatives?.map((each, at) => packed(each, alternatives?.[at]?.platforms)) ?? packed(server, platforms)
      );
    });
  const manifest = {
    ...interpreted,
    mcpServers,
    rules: interpreted.rules && {
      text: rules === undefined ? undefined : rules || '\n',
      clients: clientRules && mapValues(clientRules, (text) => text !== false && asText(text)),
      ...(typeof interpreted.rules === 'object' && {
        replaces: interpreted.rules.replaces,
        when: interpreted.rules.when,
      }),
    },
  };
  // Written from the parsed value, so that comments stay private.
  const files = {
    ...carried,
    ...scripts,
    'mcprig.json': encodeContent(Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`)),
  };
  refuseSecrets(loaded, files);
  return { name, url, files };
}

function readScript(host: Host, step: ScriptStep, files: string[], isPowerShell: boolean): FileTree {
  const [file, second] = files.filter((each) => /\.ps1$/i.test(each) === isPowerShell);
  if (file === undefined) return {};
  if (second !== undefined)
    throw usageFailure(`--${step} was given both ${file} and ${second}.`, 'Give at most one .ps1 file and one other.');
  try {
    const bytes = readBytes(path.resolve(host.cwd, file), MiB, file);
    if (!bytes?.length) throw usageFailure(`The ${step} script ${file} is missing or empty.`, 'Check the path.');
    const { text } = decode(bytes);
    if (text.includes('\0'))
      throw usageFailure(
        `The ${step} script ${file} holds a NUL byte.`,
        'A script must be text, so that users can read it.',
      );
    // A POSIX shell treats a carriage return as part of the command. Windows PowerShell needs a BOM to read UTF-8.
    const script = isPowerShell ? `\ufeff${text}` : text.replaceAll('\r\n', '\n');
    return { [scriptName(step, isPowerShell)]: encodeContent(Buffer.from(script), !isPowerShell) };
  } catch (error) {
    const { message, fix } = asFailure(error, file);
    throw usageFailure(message, fix);
  }
}

function refuseSecrets({ manifest, literals, written, style, rules = '', clientRules }: Loaded, files: FileTree): void {
  const launches = [
    ...Object.entries(manifest.mcpServers ?? {}).flatMap(([name, server]) =>
      (server.alternatives ?? [server]).map((each) => [`the server "${name}"`, each] as const),
    ),
    ...(manifest.hooks ?? []).map((hook) => [`the ${hook.event} hook`, hook] as const),
  ];
  const onPlatforms = (['linux', 'darwin', 'win32'] as const).flatMap(
    (platform) => interpret(withOverrides(written, platform), { style }).literals,
  );
  const labelOf = (file: string): string =>
    scriptSteps.some((step) => file.startsWith(step))
      ? `the ${file} script`
      : file === 'mcprig.json'
        ? 'the manifest'
        : file;
  const leak = findFileWithSecret(files);
  const [place] = [
    ...[...literals, ...onPlatforms].map(({ server, name }) => `${name} of the server "${server}"`),
    ...launches.filter(([, launch]) => exposedSecrets(launch).length > 0).map(([label]) => label),
    ...(secretsIn(manifest.settings, false).length > 0 ? ['the settings'] : []),
    ...([rules, ...Object.values(clientRules ?? {})].some((text) => text && findSecretLine(text))
      ? ['the rules file']
      : []),
    ...(leak ? [`${labelOf(leak.file)}${leak.line && leak.file !== 'mcprig.json' ? `, line ${leak.line}` : ''}`] : []),
  ];
  if (place === undefined) return;
  throw usageFailure(
    `There is a secret in ${place}, and a pack is public. Nothing was written.`,
    'Remove the value. List its name under "secrets", or use ${NAME} in a header, to ask each user for their own.',
  );
}

/**
 * The files next to the manifest that its commands and arguments refer to. Throws if one is missing, since this is used
 * only when no pre-install script could create it.
 */
function namedFiles({ manifest, folder }: Loaded, included: FileTree): string[] {
  const isFile = (word: string): boolean =>
    !path.isAbsolute(word) && tryStat(path.join(folder, treePath(word)))?.isFile() === true;
  return [
    ...Object.values(manifest.mcpServers ?? {}).flatMap((server) => server.alternatives ?? server),
    ...(manifest.hooks ?? []),
  ].flatMap(({ command = [], args = [] }) => {
    const choices = [command].flat();
    const words = [...choices.filter(isPath), ...args.map((arg) => arg.replace(/^--[\w-]+=/, ''))];
    const isCarried = (word: string): boolean =>
      isFile(word) ||
      manifest.downloads?.some(({ to }) => `${treePath(word)}/`.startsWith(`${to}/`)) ||
      treePath(word) === '.' ||
      Object.keys(included).some((file) => file.startsWith(`${treePath(word)}/`));
    const lacking = words.find(
      (word) => word.includes('${manifestDir}') && !isCarried(word) && !(choices.length > 1 && choices.includes(word)),
    );
    if (lacking === undefined) return words.filter(isFile);
    throw usageFailure(
      `The manifest uses ${lacking}, which the pack would not have. Nothing was written.`,
      'Add it with --include, or create it with --pre-install. For files that the server writes, use ${dataDir}.',
    );
  });
}
