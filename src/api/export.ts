import path from 'node:path';
import {
  fillReferences,
  hasReference,
  type Reference,
  referencesIn,
  showReference,
  showText,
} from '../clients/references.ts';
import { textsOf } from '../clients/spec.ts';
import { compact, equal, isEmpty, type Json, mapValues } from '../formats/value.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { type Entry, isVisibleHere, passedOver, scan } from '../inventory/scan.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { programName, resolveLauncher } from '../launch/resolve.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { pathPattern, usesProject } from '../manifest/variables.ts';
import { readSecretFile, secretPath } from '../secrets/file.ts';
import { exposedSecrets, withoutLiterals } from '../secrets/literals.ts';

/** A manifest of the servers that a client started here would see. It holds no secret and no home path. */
export async function exportManifest(context: Context): Promise<Staged<Manifest>> {
  const inventory = await scan(context);
  const diagnostics = passedOver(inventory);
  const servers = new Map<string, Server>();
  for (const entry of inventory.entries.filter((each) => isVisibleHere(context, each))) {
    const server = exportedServer(context, entry);
    const leaveOut = (reason: string): number =>
      diagnostics.push(note('warn', 'not-exported', `${entry.name} in ${entry.client.name} is left out: ${reason}.`));
    const known = servers.get(entry.name);
    if (typeof server === 'string') leaveOut(server);
    else if (exposedSecrets(server).length > 0) leaveOut('it has a secret in its arguments or URL');
    else if (!known) servers.set(entry.name, server);
    else if (!equal(known, server))
      leaveOut("it differs from another client's entry of that name; choose with --client");
  }
  if (servers.size === 0) diagnostics.push(note('warn', 'not-exported', 'No server was found to export.'));
  return { value: { mcpServers: Object.fromEntries(servers) }, diagnostics };
}

/** The server, or why a manifest cannot say what this entry does. */
function exportedServer(context: Context, entry: Entry): Server | string {
  const { host } = context;
  const { spec, project, name } = entry;
  if (!spec) return 'it has neither a command nor a URL';
  const { launch } = spec;
  const isHome = ({ kind, name: variable }: Reference): boolean =>
    kind === 'home' || (kind === 'env' && variable === 'HOME');
  const words = launch.transport === 'stdio' ? [launch.command, ...launch.args] : [launch.url];
  const needed = words
    .flatMap(referencesIn)
    .find((each) => (each.kind === 'input' || (each.kind === 'env' && each.fallback === undefined)) && !isHome(each));
  if (needed) return `its client fills ${needed.name} into its command line or URL, which a manifest cannot`;
  if (!project && textsOf(launch).some((text) => usesProject(showText(text))))
    return 'it follows whichever project is open, which not every client can';

  // A manifest has no defaults, so a variable that has one is exported as that value.
  const inManifest = (text: string): string =>
    fillReferences(text, (each) => (isHome(each) ? '${home}' : (each.fallback ?? showReference(each))));
  const roots = [...(project ? [[project, '${project}']] : []), [host.home, '${home}']] as [string, string][];
  const portable = (text: string): string =>
    roots.reduce((each, [folder, variable]) => each.replaceAll(pathPattern(folder), () => variable), inManifest(text));
  const finish = (fields: Record<string, Json | undefined>): Server => {
    const clean =
      withoutLiterals({ mcpServers: { [name]: compact({ ...fields, disabled: spec.disabled }) } }).manifest
        .mcpServers?.[name] ?? {};
    return Object.fromEntries(Object.entries(clean).filter(([, each]) => !isEmpty(each as Json)));
  };
  if (launch.transport !== 'stdio')
    return finish({
      type: launch.transport,
      url: inManifest(launch.url),
      headers: mapValues(launch.headers, inManifest),
    });

  const { argv, env, secrets, envFile, cwd, fill = [] } = decodeLaunch(launch);
  const [command = '', ...args] = argv;
  const stored = secrets.flatMap((id) => readSecretFile(host, secretPath(host, id, project, env)) ?? []);
  // These lead to this machine's folders; `setup` works them out again.
  const variables = Object.entries(env).filter(
    ([key]) => !key.startsWith('MCPRIG_') && !(key === 'PATH' && entry.receipt),
  );
  const located = (file: string | undefined): string | undefined =>
    file && portable(hasReference(file) || file.startsWith('$') || !project ? file : path.resolve(project, file));
  return finish({
    command: bareName(context, command) ?? (/^\.\.?[\\/]/.test(command) ? located(command) : portable(command)),
    args: args.map((arg) =>
      portable(
        fill.reduce(
          (text, key) => text.replaceAll(`{{${key.replace('?', '')}}}`, () => `\${${key.replace('?', '')}}`),
          arg,
        ),
      ),
    ),
    env: mapValues(
      Object.fromEntries([...variables, ...stored.flatMap((file) => Object.entries(file.templates))]),
      portable,
    ),
    secrets: [...stored.flatMap((file) => Object.keys(file.values)), ...(spec.passEnv ?? [])],
    envFile: located(envFile ?? spec.envFile),
    cwd: located(cwd),
  });
}

/** The launcher's name alone, if that leads to the same file here: on another machine it will lie elsewhere. */
const bareName = memoize(({ host }: Context, command: string): string | undefined => {
  const name = programName(command);
  return name === 'mcprig' || attempt(() => resolveLauncher(host, [name], { folder: host.cwd }).command) === command
    ? name
    : undefined;
});
