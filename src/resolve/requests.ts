import path from 'node:path';
import { shortId } from '../formats/ids.ts';
import { compact, equal, isEmpty, type Json, type JsonMap } from '../formats/value.ts';
import { type Staged, staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { findRepository, gitRoot } from '../host/git.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { withEarlierFilters } from '../manifest/parts.ts';
import { type Manifest, type Scope, scopes } from '../manifest/schema.ts';
import { usesProject } from '../manifest/variables.ts';
import { withoutCheckSecrets } from '../secrets/literals.ts';
import { type Interpreted, interpret } from '../sources/interpret.ts';
import { type Loaded, loadPersonal } from '../sources/load.ts';
import { localFilePath, locallyDisabled, withOverrides } from '../sources/overrides.ts';
import { policyFor, withinPolicy } from '../sources/provenance.ts';
import { areSiblings, findPackFolder, setupsAt, setupsById } from '../store/setups.ts';
import type { Setup, SetupChoices, State } from '../store/state.ts';
import { withAlternativesChosen } from './alternatives.ts';
import { declareClients } from './custom-clients.ts';
import {
  alreadyServed,
  refuseOtherPublisher,
  withoutExportedRules,
  withoutServed,
  withWarnings,
} from './other-setups.ts';
import type { SetupRequest } from './setup-request.ts';

/** The setup requests for a manifest. A manifest with neither a name nor a source file gives one per server. */
export function requestsFor(context: Context, loaded: Loaded): Staged<SetupRequest[]> {
  const { manifest, source } = loaded;
  const place = { scope: context.options.scope, project: context.project };
  if (manifest.name ?? source) {
    const { value: request, diagnostics } = withoutServed(context, requestFor(context, loaded, manifest.name, place));
    const all = withWarnings(context, loaded, [request, ...personalRequest(context, loaded, request.setup)]);
    return { ...all, diagnostics: [...diagnostics, ...all.diagnostics] };
  }
  const { written } = loaded;
  const servers = Object.entries(written.mcpServers ?? {});
  if (servers.length === 0)
    throw usageFailure(
      'This manifest has no servers.',
      'A manifest with only hooks or rules needs a "name".',
      'invalid-manifest',
    );
  if (servers.some(([, { alternatives }]) => alternatives) || written.downloads || written.customClients)
    throw usageFailure(
      'A manifest with alternatives, downloads or custom clients needs a "name".',
      'Add a "name" to the manifest.',
      'invalid-manifest',
    );
  const { hooks, rules, checks, skills, files, settings, include: _, profiles: __, ...shared } = written;
  const requests = servers.map(([name, server], at) => {
    const byServer = (table: Record<string, Json> | undefined): JsonMap | undefined =>
      table && Object.hasOwn(table, name) ? { [name]: table[name] ?? [] } : undefined;
    const part = compact({
      ...shared,
      mcpServers: { [name]: server },
      allowTools: byServer(written.allowTools),
      denyTools: byServer(written.denyTools),
      onlyTools: byServer(written.onlyTools),
      ...(at === 0 && { hooks, rules, checks, skills, files, settings }),
    });
    return requestFor(
      context,
      {
        ...loaded,
        ...interpret(part as Manifest, loaded),
        written: part as Manifest,
        ...(at === 0 ? {} : { rules: undefined, clientRules: undefined }),
      },
      name,
      place,
    );
  });
  const { value, diagnostics } = staged<SetupRequest>(
    requests.map(
      (request) =>
        (loaded.piped && alreadyServed(context, request.setup, request.setup.name as string)) || {
          ...(loaded.style === 'manifest' ? request : keepingFilters(request)),
          isGiven: true,
        },
    ),
  );
  return { value, diagnostics: [...diagnostics, ...withWarnings(context, loaded, value).diagnostics] };
}

/** The setup that a manifest makes at a scope, or else at the scope that it usually has. */
export function requestFor(
  context: Context,
  loaded: Loaded,
  name: string | undefined,
  place: { scope?: Scope; project?: string },
): SetupRequest {
  const { host, options, state } = context;
  const { source, folder, rules, origin, piped, record } = loaded;
  const own = source && path.basename(source) === 'mcprig.json' ? gitRoot(host, folder) : undefined;
  const root = place.project ?? own;
  const known = findMatchingSetups(context, loaded, name, root);
  const { inProject, onlyByWorkspace } = projectUse(loaded.manifest);

  const usual: Scope = (own && own === root) || (inProject && (root || !onlyByWorkspace)) ? 'local' : 'user';
  const remembered = source ? known.map((other) => other.scope) : [];
  const scope = options.configFile
    ? 'user'
    : (place.scope ?? loaded.manifest.scope ?? (remembered.includes(usual) ? usual : (remembered[0] ?? usual)));
  const needsProject = inProject && !(onlyByWorkspace && scope === 'user');
  if (!root && (scope !== 'user' || needsProject)) {
    const cause = needsProject ? 'The manifest uses ${project}' : `The ${scope} scope needs a project`;
    throw usageFailure(
      `${cause}, but the home folder cannot be a project.`,
      "Run the command in the project's folder.",
      'no-project',
    );
  }
  const project = scope !== 'user' || needsProject ? root : undefined;
  const before = known.find((other) => other.scope === scope);
  refuseOtherPublisher(context, loaded, before);
  const { manifest, literals, diagnostics } = interpretFor(
    context,
    loaded,
    scope,
    source !== undefined && before?.source === source ? before : undefined,
  );
  let id =
    before?.id ??
    shortId(scope, scope === 'user' ? null : project, options.configFile, name, source, isBareServer(loaded));
  // A setup that has moved keeps the id that its old place gave it.
  while (!before && setupsById(state).has(id)) id = shortId(id);

  const fresh = { follows: options.clients.length === 0, named: [], skipped: [], excluded: [], launchers: {} };
  const repository =
    scope === 'user' || findRepository(root as string) === root ? undefined : findRepository(root as string);
  const placed = { name, source, scope, project, repository } as Setup;
  const setup: Setup = {
    ...fresh,
    ...(before ?? fromSibling(state, placed)),
    record,
    git: loaded.git,
    clientRules: loaded.clientRules,
    repository,
    idle: listLocallyDisabled(loaded, scope),
    id,
    name,
    source,
    scope,
    project,
    folder,
    rules,
    piped,
    origin,
    configFile: options.configFile,
    manifest: withoutCheckSecrets(manifest),
    // `export | setup -` extends a server that `add` gave to one client to all the manifest's clients.
    ...(piped && before && !before.piped && options.clients.length === 0 && { follows: true }),
    // A registry record never gets secrets stored for another server of the same name, even a removed one.
    ...(record &&
      (before?.record?.name !== record.name || before.record.file !== record.file) && {
        secretsKey: shortId(id, record.name, record.file),
        answers: undefined,
      }),
    // Taking over another source's name does not give access to that source's secrets.
    ...(origin && before && before.source !== source && { secretsKey: shortId(id, source), answers: undefined }),
  };
  return {
    setup: finalizeSetup(context, setup),
    before,
    literals,
    diagnostics,
    checks: manifest.checks ?? [],
    hidesTools: loaded.hidesTools,
  };
}

/** Registers the setup's custom clients, drops duplicated rules, and chooses among its servers' alternatives. */
function finalizeSetup(context: Context, setup: Setup): Setup {
  declareClients(context, setup);
  return withAlternativesChosen(context, withoutExportedRules(context, setup));
}

/** Inherits choices and secrets from the same setup in another git worktree. */
function fromSibling(state: State, setup: Setup): Partial<SetupChoices> | undefined {
  const sibling = state.setups.find((other) => areSiblings(other, setup));
  if (!sibling) return undefined;
  const { id, secretsKey = id, follows, named, skipped, answers, omitted, via, keys, allowHttp } = sibling;
  return { secretsKey, follows, named, skipped, answers, omitted, via, keys, allowHttp };
}

/** At project scope the user's overrides must stay out of the shared files, so they are a setup of their own. */
function personalRequest(context: Context, loaded: Loaded, { scope, project }: Setup): SetupRequest[] {
  if (scope !== 'project' || !localFilePath(loaded.source)) return [];
  const personal = loadPersonal(context.host, loaded);
  const request = requestFor(context, personal, undefined, { scope: 'local', project });
  return request.before || !isEmpty(personal.manifest.mcpServers as Json) ? [request] : [];
}

function listLocallyDisabled({ local }: Loaded, scope: Scope): string[] | undefined {
  return scope === 'project' && locallyDisabled(local).length > 0 ? locallyDisabled(local) : undefined;
}

/** At user scope, the client expands `${workspaceFolder}` to the open project, so no project is needed now. */
export const projectUse = memoize((manifest: Manifest) => ({
  inProject: usesProject(manifest),
  onlyByWorkspace: !JSON.stringify(manifest).includes('${project}') && !usesProject({ ...manifest, mcpServers: {} }),
}));

/** The manifest as this run reads it. `earlier` is the record of the same source. */
function interpretFor(context: Context, loaded: Loaded, scope: Scope, earlier: Setup | undefined): Interpreted {
  const { host, options } = context;
  const { plain = [] } = options;
  const isLiteral = may(context, 'literal-text');
  const allowed = withinPolicy(loaded.written, policyFor(host, loaded), earlier?.manifest);
  const written = scope === 'project' ? allowed.value : withOverrides(allowed.value, host.platform, loaded.local);
  const isAsLoaded =
    written === loaded.written &&
    !isLiteral &&
    plain.length === 0 &&
    scope !== 'project' &&
    (!earlier || equal(earlier.manifest, loaded.manifest));
  if (isAsLoaded) return loaded;
  // An input that has been answered remains an input, even when the text is to be taken literally.
  const asWritten = isLiteral && !earlier?.manifest.inputs && isEmpty(options.inputs);
  const read = interpret(written, {
    style: loaded.style,
    asWritten,
    plain,
    portable: scope === 'project',
    earlier: earlier?.manifest,
  });
  return { ...read, diagnostics: [...allowed.diagnostics, ...read.diagnostics] };
}

/**
 * Whether this is a bare server with no manifest name or source. It must never match a manifest's setup of the same
 * name, or that setup's other parts would be removed.
 */
function isBareServer({ manifest, source }: Loaded): boolean {
  return manifest.name === undefined && source === undefined;
}

/** The existing setups that match this manifest's name or source, at any scope that applies here. */
function findMatchingSetups(
  { state, options }: Context,
  loaded: Loaded,
  name: string | undefined,
  project: string | undefined,
): Setup[] {
  return scopes
    .flatMap((scope) => setupsAt(state, { scope, project, configFile: options.configFile }))
    .filter(
      (other) =>
        (name !== undefined && other.name === name && isBareServer(loaded) === (other.manifest.name === undefined)) ||
        (loaded.source !== undefined && other.source === loaded.source),
    );
}

/** The request that updates an existing setup to this manifest. */
export function requestFrom(context: Context, before: Setup, loaded: Loaded): SetupRequest {
  const { manifest, literals, diagnostics } = interpretFor(context, loaded, before.scope, before);
  const setup = {
    ...before,
    manifest: withoutCheckSecrets(manifest),
    rules: loaded.rules,
    clientRules: loaded.clientRules,
    name: manifest.name,
    origin: loaded.origin,
    ...((loaded.git ?? findPackFolder(context.host, before)) && { folder: loaded.folder }),
    idle: listLocallyDisabled(loaded, before.scope),
  };
  return {
    before,
    setup: finalizeSetup(context, setup),
    literals,
    diagnostics,
    checks: manifest.checks ?? [],
    hidesTools: loaded.hidesTools,
  };
}

/** A setup just as it is recorded. */
export function storedRequest(before: Setup): SetupRequest {
  const checks = before.manifest.checks?.filter(({ http }) => !http?.includes('***')) ?? [];
  return { before, setup: before, literals: [], diagnostics: [], checks };
}

function keepingFilters(request: SetupRequest): SetupRequest {
  const { setup, before } = request;
  return {
    ...request,
    setup: { ...setup, manifest: withEarlierFilters(setup.manifest, before?.manifest, setup.name as string) },
  };
}
