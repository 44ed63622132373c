import path from 'node:path';
import { isSwitchedOff, passedByName } from '../clients/dialect.ts';
import { expand, referencesIn } from '../clients/expansion.ts';
import { note, type Run } from '../engine/run.ts';
import { type Entry, isVisibleHere } from '../engine/scan.ts';
import { compact, equal, isEmpty, type Json, valueAt } from '../formats/value.ts';
import { programName, resolveLauncher } from '../launch/resolve.ts';
import { readSecretFile, secretPath } from '../launch/secret-file.ts';
import { readLaunch } from '../launch/spell.ts';
import { exposedSecrets, withoutLiterals } from '../manifest/literals.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { pathPattern, usesProject } from '../manifest/variables.ts';

/** A manifest of the servers that a client started here would see. It holds no secret and no home path. */
export function exportManifest(run: Run, entries: Entry[]): Manifest {
  const servers = new Map<string, Server>();
  for (const entry of entries.filter((each) => isVisibleHere(run, each))) {
    const server = serverOf(run, entry);
    const leaveOut = (reason: string): void =>
      note(run, 'warn', `${entry.name} in ${entry.client.name} is left out: ${reason}.`);
    const known = servers.get(entry.name);
    if (typeof server === 'string') leaveOut(server);
    else if (exposedSecrets(server).length > 0) leaveOut('it has a secret in its arguments or URL');
    else if (!known) servers.set(entry.name, server);
    else if (!equal(known, server))
      leaveOut("it differs from another client's entry of that name; choose with --client");
  }
  return { mcpServers: Object.fromEntries(servers) };
}

/** The server, or why a manifest cannot say what this entry does. */
function serverOf(run: Run, entry: Entry): Server | string {
  const { host } = run;
  const { launch, dialect, project, name, value } = entry;
  if (!launch) return 'it has neither a command nor a URL';
  // A manifest has no defaults, so a variable that has one is exported as that value.
  const canonical = (text: string): string => {
    const required = referencesIn(dialect.expansion, text);
    return expand(dialect.expansion, text, (variable) =>
      variable === 'HOME' ? '${home}' : required.includes(variable) ? `\${${variable}}` : undefined,
    );
  };
  const words = launch.transport === 'stdio' ? [launch.command, ...launch.args] : [launch.url];
  const [needed] = words
    .flatMap((word) => [...referencesIn(dialect.expansion, word), ...(/\$\{(input:.*?)\}/.exec(word)?.slice(1) ?? [])])
    .filter((each) => each !== 'HOME');
  if (needed) return `its client fills ${needed} into its command line or URL, which a manifest cannot`;
  if (!project && usesProject(JSON.stringify(launch)))
    return 'it follows whichever project is open, which not every client can';
  const portable = (text: string): string => {
    const roots = [...(project ? [[project, '${project}']] : []), [host.home, '${home}']] as [string, string][];
    return roots.reduce(
      (each, [folder, variable]) => each.replaceAll(pathPattern(folder), () => variable),
      canonical(text),
    );
  };
  const finish = (fields: Record<string, Json | undefined>): Server => {
    const filled = Object.entries(compact({ ...fields, disabled: isSwitchedOff(value) || undefined }));
    const clean =
      withoutLiterals({ mcpServers: { [name]: Object.fromEntries(filled) } }).manifest.mcpServers?.[name] ?? {};
    return Object.fromEntries(Object.entries(clean).filter(([, each]) => !isEmpty(each as Json)));
  };
  if (launch.transport !== 'stdio') return finish({ type: launch.transport, url: launch.url, headers: launch.headers });

  const { argv, env, secrets, envFile, cwd } = readLaunch(launch);
  const [command = '', ...args] = argv;
  const ownEnvFile = valueAt(value, [dialect.envFileKey ?? '']);
  const stored = secrets.flatMap((id) => readSecretFile(host, secretPath(host, id, project, env)) ?? []);
  // These lead to this machine's folders; `setup` works them out again.
  const variables = Object.entries(env).filter(
    ([key]) => !key.startsWith('MCPRIG_') && !(key === 'PATH' && entry.receipt),
  );
  const located = (file: Json | undefined): string | undefined =>
    typeof file === 'string'
      ? portable(file.startsWith('$') || !project ? file : path.resolve(project, file))
      : undefined;
  return finish({
    command: bareName(run, command) ?? (/^\.\.?[\\/]/.test(command) ? located(command) : portable(command)),
    args: args.map(portable),
    env: Object.fromEntries(
      [...variables, ...stored.flatMap((file) => Object.entries(file.templates))].map(([key, text]) => [
        key,
        portable(text),
      ]),
    ),
    secrets: [...stored.flatMap((file) => Object.keys(file.values)), ...passedByName(value)],
    envFile: located(envFile ?? ownEnvFile),
    cwd: located(cwd),
  });
}

/** The launcher's name alone, if that leads to the same file here: on another machine it will lie elsewhere. */
function bareName({ host }: Run, command: string): string | undefined {
  const name = programName(command);
  try {
    return name === 'mcprig' || resolveLauncher(host, [name], { folder: host.cwd }).command === command
      ? name
      : undefined;
  } catch {
    return undefined;
  }
}
