import path from 'node:path';
import { quotePosix } from '../formats/shell.ts';
import { equal, mapValues, unique, uniqueBy } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { difference, isDiagnostic, note, staged, toDiagnostic } from '../host/diagnostic.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { isProjectFile } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { absolutePath, isInCi, tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import { includeSource } from '../manifest/parts.ts';
import type { Include, Manifest, Scope } from '../manifest/schema.ts';
import { createPathReplacer, expandFor } from '../manifest/variables.ts';
import { applies } from '../manifest/when.ts';
import { includedSource } from '../resolve/declaration.ts';
import { fetchingFor, requestAgain } from '../resolve/remembered.ts';
import { requestsFor } from '../resolve/requests.ts';
import type { Ask, SetupRequest } from '../resolve/setup-request.ts';
import { isTrusted } from '../resolve/trust.ts';
import { redact } from '../secrets/redact.ts';
import type { GitAddress } from '../sources/git/address.ts';
import { gitSource, readGitAddress } from '../sources/git/address.ts';
import type { Loaded } from '../sources/load.ts';
import { isMachineFile } from '../sources/machine-file.ts';
import { findProvenance } from '../sources/provenance.ts';
import { PACK_FILE } from '../store/pack-record.ts';
import { setupLabel, setupsAt } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { loadBuiltin, loadManifest, loadOffers } from './load-source.ts';

// Resolves a manifest's `include` list into setup requests.

export interface Requested {
  requests: SetupRequest[];
  /** The addresses of included packs that this machine does not have yet. */
  packs: string[];
}

/** The fields of a manifest that are needed to resolve its includes. */
type Includer = Pick<Loaded, 'folder' | 'origin' | 'source'> & {
  include: Include[];
  isMachines?: boolean;
  /** The user has not agreed to the manifest yet. */
  isWaiting?: boolean;
  scope?: Scope;
};

/** One resolved item of `include`: its setups or its pack, and its own includes. */
interface Included {
  made: (SetupRequest | Diagnostic)[];
  pack?: string;
  next?: Includer;
}

const awaitingConsent: Diagnostic = difference(
  'needs-consent',
  "This manifest's includes are set up only after you agree to it. Run the command again, or add --yes.",
);

/** A source that is set up already is not fetched again. A failing source does not block the others. */
export async function includedRequests(context: Context, first: Includer, ask?: Ask): Promise<Staged<Requested>> {
  const all: Included[] = [];
  const [queue, seen] = [[first], new Set([first.source])];
  for (const includer of queue) {
    for (const item of uniqueBy(
      includer.include.filter(
        (each) =>
          typeof each === 'string' ||
          applies({ platform: each.when?.platform }, { platform: context.host.platform, setup: { manifest: {} } }),
      ),
      includeSource,
    )) {
      const read = readGitAddress(includeSource(item))
        ? readGitInclude(context, includer, item, first.isMachines, ask)
        : readInclude(context, includer, item, first.isMachines);
      const included = await read.catch((error): Included => {
        const found = toDiagnostic(error, { setup: includeSource(item) });
        return {
          made: [
            { ...found, message: `${redact(includeSource(item))} is included, and cannot be set up. ${found.message}` },
          ],
        };
      });
      const { made, next } = included;
      if (next && seen.has(next.source)) continue;
      all.push(included);
      seen.add(next?.source);
      if (!next?.include.length) continue;
      queue.push({ ...next, isWaiting: !made.every((each) => isDiagnostic(each) || isTrusted(context, each)) });
    }
  }
  const { value: requests, diagnostics } = staged<SetupRequest>(all.flatMap(({ made }) => made));
  return {
    value: { requests, packs: unique(all.flatMap(({ pack }) => pack ?? [])) },
    diagnostics: unique(diagnostics),
  };
}

async function readInclude(
  context: Context,
  includer: Includer,
  item: Include,
  isForMachine = false,
): Promise<Included> {
  const { host, state } = context;
  const { folder, origin, isMachines } = includer;
  // An include can make a network request or read outside the project, so a third-party manifest needs consent first.
  if (includer.isWaiting) return { made: [awaitingConsent] };
  const source = includeSource(item);
  const isFile = !/^(?:https?|builtin):/.test(source);
  const target = isFile ? absolutePath(host, folder, expandFor(host, { folder }, source)) : source;
  if (isFile && origin && !isProjectFile(origin, context.real(target)))
    throw usageFailure(
      `It is not one of the files of ${tilde(host, origin)}.`,
      'Take it out of "include".',
      'outside-project',
    );
  if (isMachineFile(host, target)) return { made: [] };

  const spellings = [source, createPathReplacer(host, undefined)(target)];
  const known = state.setups.find((setup) => spellings.includes(setup.included ?? includedSource(host, setup) ?? ''));
  const nextFrom = (sourced: Omit<Includer, 'include'>, { include = [] }: Manifest): Includer => ({
    folder: sourced.folder,
    origin: sourced.origin,
    source: sourced.source,
    include,
  });
  if (known) {
    const request = await rememberedRequest(context, known);
    if (isDiagnostic(request)) return { made: [request] };
    // Only the machine's file may change the clients of an existing setup.
    return {
      made: [isMachines ? withItem(host, request, item, true) : request],
      next: nextFrom(known, request.setup.manifest),
    };
  }
  if (source.endsWith(`/${PACK_FILE}`)) {
    if (findProvenance(host, includer) === 'stranger')
      throw usageFailure(
        'A downloaded manifest may not install a pack.',
        "Run the pack's own installer.",
        'unsupported',
      );
    return { made: [], pack: source.slice(0, -PACK_FILE.length - 1) };
  }
  const loaded = (await loadManifest(host, target, async () => '', state)) as Loaded;
  const scoped = isForMachine ? createContext(host, { ...context.options, scope: 'user' }, state) : context;
  const { value, diagnostics } = requestsFor(scoped, loaded);
  return {
    made: [...value.map((request) => withItem(host, request, item, isMachines)), ...diagnostics],
    next: nextFrom(loaded, loaded.manifest),
  };
}

/** Includes a repository at the item's commit. Each teammate gets a copy of a project's includes, at local scope. */
async function readGitInclude(
  context: Context,
  includer: Includer,
  item: Include,
  isForMachine = false,
  ask?: Ask,
): Promise<Included> {
  const { host, state, options } = context;
  const text = includeSource(item);
  const address = readGitAddress(text) as GitAddress;
  const scope = isForMachine || (includer.scope ?? 'user') === 'user' ? 'user' : 'local';
  const known = setupsAt(state, { scope, project: context.project }).find(
    (setup) => setup.source === gitSource(address) || (setup.included ?? setup.includedBy?.as) === text,
  );
  const subject = { setup: known?.id ?? text };
  const isAgreed =
    !includer.origin || options.yes || options.mode === 'check' || known?.git?.commit === (address.commit ?? '');
  if (
    !isAgreed &&
    !(await ask?.confirm(`${tilde(host, includer.source ?? 'The manifest')} includes ${gitSource(address)}. Fetch it?`))
  )
    return { made: [{ ...awaitingConsent, subject }] };
  // A team's files are checked with no network.
  if (scope === 'local' && !known && address.commit && options.mode === 'check' && isInCi(host))
    return {
      made: [
        note('info', 'missing-checkout', `${gitSource(address)} is set up on each machine, and not checked here.`),
      ],
    };
  try {
    const [loaded] = (await loadOffers(host, text, fetchingFor(context))) as [Loaded];
    const { value, diagnostics } = requestsFor(createContext(host, { ...options, scope }, state), loaded);
    const file = scope === 'local' && path.isAbsolute(includer.source ?? '') ? includer.source : undefined;
    const made = value
      .map((request) => withItem(host, request, item, includer.isMachines))
      .map((request) => (file ? { ...request, setup: { ...request.setup, includedBy: { file, as: text } } } : request));
    const isNew = known?.git?.commit !== loaded.git?.commit;
    return {
      made: [...made, ...(isNew ? diagnostics : [])],
      next: { ...loaded, scope, include: loaded.manifest.include ?? [] },
    };
  } catch (error) {
    // Any existing setup from this include is left unchanged.
    const found = asDifference(toDiagnostic(error, subject));
    return {
      made: [
        found.level === 'error'
          ? { ...found, message: `${redact(gitSource(address))} is included, and cannot be set up. ${found.message}` }
          : found,
      ],
    };
  }
}

/** Reports a missing or edited checkout as a difference instead of an error. */
function asDifference(found: Diagnostic): Diagnostic {
  return found.exitCode === exit.differs
    ? { ...found, level: 'warn', message: `${found.message} ${found.fix}`, fix: undefined }
    : found;
}

/** Applies the item's clients and inputs to the request. `isListed` means that the item is in the machine's file. */
function withItem(host: Host, request: SetupRequest, item: Include, isListed = false): SetupRequest {
  const { setup, before } = request;
  const named = typeof item === 'string' ? undefined : item.when?.client;
  const included = isListed ? includeSource(item) : setup.included;
  const hasChanged = named
    ? setup.follows ||
      !equal(
        named,
        setup.named.filter((id) => !setup.skipped.includes(id)),
      )
    : !setup.follows;
  const given = typeof item === 'string' || (before && !isListed) ? undefined : item.inputs;
  const answers = given && {
    ...setup.answers,
    ...mapValues(given, (answer) => expandFor(host, { folder: setup.folder }, answer)),
  };
  const isChosen = hasChanged && (isListed || !before);
  return {
    ...request,
    setup: {
      ...setup,
      included,
      ...(answers && { answers }),
      ...(isChosen && { follows: !named, named: named ?? [] }),
    },
    hasFixedClients: isChosen || !before,
  };
}

export async function rememberedRequest(context: Context, setup: Setup): Promise<SetupRequest | Diagnostic> {
  const { host } = context;
  const { scope, project = '', source, id } = setup;
  if (scope !== 'user' && !context.exists(project)) {
    const label = setupLabel(host, setup);
    return note(
      'warn',
      'project-gone',
      `The project of "${label}", ${tilde(host, project)}, is gone. If it has moved, run mcprig there. To forget it, run: mcprig remove ${quotePosix(setup.name ?? (source as string))} --force`,
    );
  }
  try {
    return await requestAgain(context, setup, source?.startsWith('builtin:') ? loadBuiltin(host, source) : undefined);
  } catch (error) {
    return asDifference(toDiagnostic(error, { setup: id }));
  }
}
