import path from 'node:path';
import { shortId } from '../formats/ids.ts';
import { compact, equal } from '../formats/value.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { gitRoot, projectRoot } from '../host/git.ts';
import { type Host, tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { programName } from '../launch/resolve.ts';
import { exposedSecrets, type Literal } from '../manifest/literals.ts';
import { type Loaded, loadManifestFile } from '../manifest/load.ts';
import type { Manifest, Scope, Server } from '../manifest/schema.ts';
import { usesProject } from '../manifest/variables.ts';
import type { SetupChange } from './journal.ts';
import { note, type Run } from './run.ts';
import { type Setup, setupLabel } from './state.ts';

/** A set-up as this run wants it, beside its record from before. */
export interface Request {
  setup: Setup;
  before?: Setup;
  literals: Literal[];
}

/** The set-ups that a manifest stands for here. One with neither a name nor a file makes one for each server. */
export function requestsFor(run: Run, loaded: Loaded): Request[] {
  const { manifest, source } = loaded;
  if (manifest.name ?? source) return [requestFor(run, loaded, manifest.name)];
  const servers = Object.entries(manifest.mcpServers ?? {});
  if (servers.length === 0)
    throw usageFailure('This manifest has no servers.', 'One with only hooks or rules needs a "name".');
  const requests = servers.map(([name, server], at) => {
    const { hooks, rules, checks, allowTools, ...shared } = manifest;
    const tools = Object.hasOwn(allowTools ?? {}, name) ? { [name]: allowTools?.[name] ?? [] } : undefined;
    const part = compact({
      ...shared,
      mcpServers: { [name]: server },
      allowTools: tools,
      ...(at === 0 && { hooks, rules, checks }),
    });
    return requestFor(run, { ...loaded, manifest: part as Manifest, rules: at === 0 ? loaded.rules : undefined }, name);
  });
  return requests.filter(({ setup }) => !loaded.piped || !isAlreadyServed(run, setup));
}

/** An export also lists the servers of other set-ups. Those stay with their owners, and are no conflict. */
function isAlreadyServed(run: Run, setup: Setup): boolean {
  const name = setup.name as string;
  const launch = ({ manifest }: Setup): unknown[] => {
    const { command, args, url } = manifest.mcpServers?.[name] ?? {};
    return [url, args ?? [], programName([command ?? ''].flat()[0] as string)];
  };
  const owner = run.state.setups.find(
    (other) => other.id !== setup.id && isSamePlace(other, setup) && serverNames(other).includes(name),
  );
  if (!owner || run.options.force || !equal(launch(owner), launch(setup))) return false;
  note(run, 'info', `${name} stays with the set-up "${setupLabel(run.host, owner)}", which chooses its own clients.`);
  return true;
}

/** A remembered set-up, with its manifest read again while that file exists. */
export function requestAgain(host: Host, before: Setup, builtin?: Loaded): Request {
  const { source, project } = before;
  const isFile = source !== undefined && path.isAbsolute(source) && exists(source);
  const loaded = builtin ?? (isFile ? loadManifestFile({ ...host, cwd: project ?? host.cwd }, source) : undefined);
  const setup = structuredClone(before);
  if (loaded) Object.assign(setup, { manifest: loaded.manifest, rules: loaded.rules, name: loaded.manifest.name });
  return { before, setup, literals: loaded?.literals ?? [] };
}

export function serverNames(setup: Setup): string[] {
  return Object.keys(setup.manifest.mcpServers ?? {}).filter((name) => !isExcluded(setup, name, undefined));
}

export function isExcluded(setup: Setup, server: string, client: string | undefined): boolean {
  return setup.excluded.some((each) => each.server === server && (each.client === undefined || each.client === client));
}

/** Refuses a server name that another set-up owns; with `--force`, returns how those set-ups give it up. */
export function takeOver(run: Run, { setup }: Request): SetupChange[] {
  if (run.options.force) setup.excluded = setup.excluded.filter((each) => each.client !== undefined);
  const rivals = run.state.setups.filter((other) => other.id !== setup.id && isSamePlace(other, setup));
  return rivals.flatMap((rival) => {
    const contested = serverNames(rival).filter((name) => serverNames(setup).includes(name));
    if (contested.length === 0) return [];
    if (!run.options.force) throw ownedBy(run.host, rival, `The server "${contested[0]}"`);
    const after = { ...rival, excluded: [...rival.excluded, ...contested.map((server) => ({ server }))] };
    const isSpent = serverNames(after).length === 0 && !rival.manifest.hooks && !rival.manifest.rules;
    return [{ id: rival.id, before: rival, after: isSpent ? undefined : after }];
  });
}

export function ownedBy(host: Host, owner: Setup, what: string): Failure {
  return new Failure(
    `${what} belongs to the set-up "${setupLabel(host, owner)}" at ${owner.scope} scope.`,
    'Choose another name, or take it over with --force.',
  );
}

/** Refuses a credential that could only be passed on a command line or in a URL, unless the user insists. */
export function refuseExposedSecrets(run: Run, { setup, before }: Request): void {
  const accepted = before ? launchesOf(before.manifest).flatMap(([, launch]) => exposedSecrets(launch)) : [];
  for (const [what, server] of launchesOf(setup.manifest)) {
    const exposed = exposedSecrets(server);
    for (const value of exposed) run.secrets.add(value);
    const isAllowed =
      setup.scope !== 'project' && (run.options.force || exposed.every((value) => accepted.includes(value)));
    if (exposed.length === 0 || isAllowed) continue;
    const [where, instead] = server.url
      ? ['its URL', 'a header with ${NAME}']
      : ['an argument', 'a variable (--secret NAME, or "secrets")'];
    throw usageFailure(
      `${what} has what looks like a secret in ${where}, which would stand in each client's file.`,
      `Pass it as ${instead}.${setup.scope === 'project' ? '' : ' If it has no such way, --force writes it as it is.'}`,
    );
  }
}

function launchesOf({ mcpServers = {}, hooks = [] }: Manifest): [label: string, Pick<Server, 'args' | 'url'>][] {
  const servers = Object.entries(mcpServers).map(([name, server]): [string, Server] => [
    `The server "${name}"`,
    server,
  ]);
  const forms = hooks.flatMap((hook) =>
    [hook, ...Object.values(hook.clients ?? {})].map((form): [string, Server] => [
      `The ${hook.event} hook`,
      { args: form ? form.args : [] },
    ]),
  );
  return [...servers, ...forms];
}

function requestFor(run: Run, loaded: Loaded, name: string | undefined): Request {
  const { host, options, state } = run;
  const { manifest, source, folder, rules } = loaded;
  const repository = source && path.basename(source) === 'mcprig.json' ? gitRoot(host, folder) : undefined;
  const root = projectRoot(host, host.cwd) ?? repository;
  // A lone server never stands for a manifest's set-up of the same name: it would take that one's other parts out.
  const isLone = manifest.name === undefined && source === undefined;
  const isThisOne = (other: Setup): boolean =>
    (name !== undefined && other.name === name && isLone === (other.manifest.name === undefined)) ||
    (source !== undefined && other.source === source);
  const known = state.setups.filter(
    (other) =>
      isThisOne(other) && other.configFile === options.configFile && (other.scope === 'user' || other.project === root),
  );

  const usual: Scope = (repository && repository === root) || usesProject(manifest) ? 'local' : 'user';
  const remembered = source ? known.map((other) => other.scope) : [];
  const scope = options.configFile
    ? 'user'
    : (options.scope ?? manifest.scope ?? (remembered.includes(usual) ? usual : (remembered[0] ?? usual)));
  if (!root && (scope !== 'user' || usesProject(manifest))) {
    const cause = usesProject(manifest) ? 'The manifest uses ${project}' : `The ${scope} scope needs a project`;
    throw usageFailure(`${cause}, and the home folder is never one.`, "Run the command in the project's folder.");
  }
  const project = scope !== 'user' || usesProject(manifest) ? root : undefined;
  const before = known.find((other) => other.scope === scope);
  if (before?.source && source && before.source !== source) {
    note(run, 'warn', `This replaces the manifest of the set-up "${name}", which was ${tilde(host, before.source)}.`);
  }
  const left = known.find(
    (other) => other.scope !== scope && other.source === source && other.manifest.scope !== manifest.scope,
  );
  if (left)
    note(
      run,
      'warn',
      `This manifest is still set up at ${left.scope} scope too. To end that, run: mcprig remove ${setupLabel(host, left)} --scope ${left.scope}`,
    );
  const fresh = { follows: options.clients.length === 0, named: [], skipped: [], excluded: [], launchers: {} };
  const id = before?.id ?? shortId(scope, scope === 'user' ? null : project, options.configFile, name, source, isLone);
  const setup: Setup = {
    ...fresh,
    ...structuredClone(before),
    id,
    name,
    source,
    scope,
    project,
    configFile: options.configFile,
    folder,
    manifest,
    rules,
  };
  setup.piped = loaded.piped;
  // `export | setup -` spreads a server that `add` gave to one client.
  if (loaded.piped && before && !before.piped && options.clients.length === 0) setup.follows = true;
  return { setup, before, literals: loaded.literals };
}

function isSamePlace(a: Setup, b: Setup): boolean {
  const place = (setup: Setup): unknown[] => [setup.scope, setup.scope === 'user' || setup.project, setup.configFile];
  return equal(place(a), place(b));
}
