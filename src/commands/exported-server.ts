import path from 'node:path';
import {
  fillReferences,
  hasReference,
  mark,
  type Reference,
  referencesIn,
  showReference,
  showText,
} from '../clients/references.ts';
import { type ServerSpec, type StdioLaunch, textsOf } from '../clients/spec.ts';
import { uncarriedKeys } from '../clients/uncarried.ts';
import { compact, contains, isEmpty, type Json, type JsonMap, mapValues, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isOwnPath, readStoredSecrets } from '../inventory/fingerprint.ts';
import type { Entry } from '../inventory/scan.ts';
import { wasWritten } from '../inventory/secret-faults.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { readDelivery } from '../launch/remote.ts';
import { programName, resolveLauncher } from '../launch/resolve.ts';
import { referenceTo } from '../manifest/inputs.ts';
import type { Input, Server } from '../manifest/schema.ts';
import { pathPattern, usesProject } from '../manifest/variables.ts';
import { secretNames, withoutLiterals } from '../secrets/literals.ts';
import { looksSecret } from '../secrets/recognise.ts';
import { withoutSecretArguments, withoutUrlSecrets } from '../sources/take-secrets.ts';
import { serverIn } from '../store/setups.ts';
/** One entry in a manifest's terms. */
export interface Exported {
  server: Server;
  inputs: Record<string, Input>;
}

/** Writes this machine's paths with a manifest's variables. */
export function portableIn(host: Host, project: string | undefined): (text: string) => string {
  const roots = [...(project ? [[project, '${project}']] : []), [host.home, '${home}']] as [string, string][];
  return (text) => roots.reduce((each, [folder, name]) => each.replaceAll(pathPattern(folder), () => name), text);
}

/** The server with no secret and no home path; or why a manifest cannot say what this entry does. */
export function exportedServer(context: Context, entry: Entry): Exported | string {
  const { spec, project, name } = entry;
  if (!spec) return 'it has neither a command nor a URL';
  const delivery = readDelivery(spec);
  const launch = delivery?.remote ?? spec.launch;
  const [vital] = [
    ...uncarriedKeys(entry.at.dialect, entry.value).vital,
    ...(delivery?.via === 'native' && spec.headersCommand ? [entry.at.dialect.headersCommandKey] : []),
  ];
  if (vital) return `a manifest cannot hold its setting "${vital}"`;
  const pattern = [...(spec.denyTools ?? []), ...(spec.onlyTools ?? [])].find((tool) => /[*?]/.test(tool));
  if (pattern) return `a manifest cannot hold its rule for the tools "${pattern}"`;
  const isHome = ({ kind, name: key }: Reference): boolean => kind === 'home' || (kind === 'env' && key === 'HOME');
  const words = launch.transport === 'stdio' ? [launch.command, ...launch.args] : [];
  const needed = words
    .flatMap(referencesIn)
    .find((each) => each.kind === 'env' && each.fallback === undefined && !isHome(each));
  if (needed) return `its client fills ${needed.name} into its command line, which a manifest cannot`;
  if (!project && textsOf(launch).some((text) => usesProject(showText(text))))
    return 'it follows whichever project is open, which not every client can';

  // A manifest has no defaults, so a variable that has one is exported as that value.
  const inManifest = (text: string): string =>
    fillReferences(text, (each) =>
      isHome(each) ? '${home}' : each.kind === 'project' ? '${project}' : (each.fallback ?? showReference(each)),
    );
  const inputs: Exported['inputs'] = {};
  const asInput = (key: string): string => {
    inputs[key] = { secret: true };
    return referenceTo(key);
  };
  for (const { kind, name: id } of textsOf(launch).flatMap(referencesIn))
    if (kind === 'input' && isPasswordPrompt(context, entry, id)) inputs[id] = { secret: true };
  const stored = readStoredSecrets(context, entry);
  const fields =
    launch.transport === 'stdio'
      ? processFields(context, entry, (text) => portableIn(context.host, project)(inManifest(text)), asInput)
      : {
          type: launch.transport,
          url: withoutUrlSecrets(inManifest(launch.url), { server: name, plain: [] }, asInput),
          headers: mapValues(launch.headers, inManifest),
          login: delivery?.login as JsonMap | undefined,
        };
  // In a manifest, 1000 and more are milliseconds.
  const timeout = spec.timeout && spec.timeout >= 1000 ? spec.timeout * 1000 : spec.timeout;
  const whole: Server = compact({ ...fields, timeout, startupTimeout: spec.startupTimeout });
  const plain = Object.entries({ ...whole.env, ...whole.headers }).flatMap(([key, text]) =>
    looksSecret(key, text) && wasWritten(entry, text) ? [key] : [],
  );
  for (const key of plain) inputs[key] = { secret: false };
  const { manifest, literals } = withoutLiterals({ mcpServers: { [name]: whole } }, { plain });
  // A remote server's key is stored and delivered only if it is declared.
  for (const key of delivery ? [...literals.map((each) => each.name), ...Object.keys(stored.values)] : []) asInput(key);
  const server = Object.fromEntries(
    Object.entries(serverIn(manifest, name) ?? {}).filter(([, each]) => !isEmpty(each as Json)),
  );
  return { server, inputs };
}

function processFields(
  context: Context,
  entry: Entry,
  portable: (text: string) => string,
  asInput: (key: string) => string,
): Record<string, Json | undefined> {
  const { project, name } = entry;
  const spec = entry.spec as ServerSpec;
  const { argv, env, envFile, cwd, fill = [] } = decodeLaunch(spec.launch as StdioLaunch);
  const [command = '', ...args] = argv;
  const { values, templates } = readStoredSecrets(context, entry);
  const filled = fill.map((key) => key.replace('?', ''));
  // These lead to this machine's folders; `setup` works them out again.
  const isMachines = (key: string, value: string): boolean =>
    /^MCPRIG_(?:CONFIG|DATA)_DIR$/.test(key) || (key === 'PATH' && isOwnPath(context, entry, value));
  const isSpare = (key: string, value: string): boolean => value === mark({ kind: 'env', name: key, fallback: '' });
  const variables = Object.entries(env).filter(([key, value]) => !isMachines(key, value) && !isSpare(key, value));
  const declared = secretNames(serverIn(entry.setup?.manifest, name) ?? {});
  const located = (file: string | undefined): string | undefined =>
    file && portable(hasReference(file) || file.startsWith('$') || !project ? file : path.resolve(project, file));
  return {
    command: bareName(context, command) ?? (/^\.\.?[\\/]/.test(command) ? located(command) : portable(command)),
    args: withoutSecretArguments(args, { server: name, settled: new Set(), plain: [] }, asInput).map((arg) =>
      portable(filled.reduce((text, key) => text.replaceAll(`{{${key}}}`, () => asInput(key)), arg)),
    ),
    env: mapValues(Object.fromEntries([...variables, ...Object.entries(templates)]), portable),
    secrets: unique([...Object.keys(values), ...declared, ...(spec.passEnv ?? [])]).filter(
      (key) => !filled.includes(key),
    ),
    envFile: located(envFile ?? spec.envFile),
    cwd: located(cwd),
  };
}

/** Whether the entry's file declares this input as a password. */
function isPasswordPrompt(context: Context, { at, keys }: Entry, id: string): boolean {
  const declared = pathsIn(context).peek(at.place.file, [...(keys.slice(0, -2) as string[]), 'inputs']);
  return Array.isArray(declared) && declared.some((input) => contains(input, { id, password: true }));
}

/** The launcher's name alone, if that leads to the same file here: on another machine it will lie elsewhere. */
const bareName = memoize(({ host }: Context, command: string): string | undefined => {
  const name = programName(command);
  const isSame =
    name === 'mcprig' || attempt(() => resolveLauncher(host, [name], { folder: host.cwd }).command) === command;
  return isSame ? name : undefined;
});
