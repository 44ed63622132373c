import { quotePosix } from '../../formats/shell.ts';
import type { Diagnostic } from '../../host/diagnostic.ts';
import { note } from '../../host/diagnostic.ts';
import { tilde } from '../../host/host.ts';
import { memoize } from '../../host/memo.ts';
import type { Context } from '../../inventory/context.ts';
import { type Entry, isVisibleHere } from '../../inventory/scan.ts';
import { withoutInputs } from '../../manifest/inputs.ts';
import type { Manifest, Scope, Server } from '../../manifest/schema.ts';
import { requestAgain } from '../../resolve/remembered.ts';
import { requestFor } from '../../resolve/requests.ts';
import { withSecretIds } from '../../resolve/secret-ids.ts';
import type { NamedServer } from '../../resolve/servers.ts';
import type { SetupRequest } from '../../resolve/setup-request.ts';
import { isAgreed } from '../../resolve/trust.ts';
import { type Loaded, loadNearestManifest } from '../../sources/load.ts';
import { isForClient, serverFor } from '../../sources/overrides.ts';
import { serverIn } from '../../store/setups.ts';
import type { Setup } from '../../store/state.ts';

/** A manifest's definition of an entry's server, with a setup request for the entry's own project. */
export interface Wanted extends NamedServer {
  request: SetupRequest;
}

/** The manifest that `migrate` uses for entries that no setup owns. `isNamed` if the user gave its path. */
export interface GivenManifest {
  loaded: Loaded;
  isNamed: boolean;
}

/** Finds the definition to compare an entry with: from its setup's manifest, its project's, or the given one. */
export async function wantedFor(
  context: Context,
  entry: Entry,
  given: GivenManifest | undefined,
): Promise<Wanted | undefined> {
  const { name, project, setup } = entry;
  const loaded = given && (await mayChange(context, given, entry)) ? given.loaded : undefined;
  const formIn = (manifest: Manifest | undefined): Server | undefined => {
    const server = serverIn(manifest, name);
    return server && isForClient(server, entry.client.id) ? serverFor(server, entry.client.id) : undefined;
  };
  if (setup) {
    const request = await currentRequest(context, setup);
    const declared = formIn(request.setup.manifest);
    const server = declared && withoutInputs(declared, setup);
    // Claude Code files a worktree's entries under its main checkout, which owns them once the worktree is gone.
    const placed =
      setup.project && !context.exists(setup.project) ? { ...request, setup: { ...request.setup, project } } : request;
    // The given manifest may list renamed variables that the setup's copy does not.
    return (
      server && { request: placed, name, server: { migrate: serverIn(loaded?.manifest, name)?.migrate, ...server } }
    );
  }
  const own = project && project !== context.project ? await loadProjectManifest(context, project) : undefined;
  const chosen = [own, loaded].find((each) => formIn(each?.manifest));
  if (!chosen) return undefined;
  const request = placedRequest(
    chosen,
    context,
    chosen.manifest.name ?? (chosen.source ? undefined : name),
    project ? entry.scope : 'user',
    project,
  );
  return { request, name, server: formIn(chosen.manifest) as Server };
}

/** Warns that the given manifest has migration rules for this entry, which need the user's consent. */
export async function warnOfSkippedRules(
  context: Context,
  entry: Entry,
  given: GivenManifest | undefined,
): Promise<Diagnostic[]> {
  if (
    !given?.loaded.source ||
    !serverIn(given.loaded.manifest, entry.name)?.migrate ||
    (await mayChange(context, given, entry))
  )
    return [];
  const file = given.loaded.source;
  const message = `${tilde(context.host, file)} has not been set up, so its rules are not applied to ${entry.name} outside its project. To apply them, run: mcprig migrate apply ${quotePosix(file)}`;
  return [note('warn', 'needs-consent', message)];
}

/** A repository's manifest reaches entries outside its project only once it has been set up, or named on the command line. */
async function mayChange(context: Context, { loaded, isNamed }: GivenManifest, entry: Entry): Promise<boolean> {
  const isInside = entry.scope !== 'user' && isVisibleHere(context, entry);
  return isNamed || isInside || !loaded.origin || wasSetUp(loaded, context);
}

const wasSetUp = memoize(
  async (loaded: Loaded, context: Context) => {
    const own = context.state.setups.filter(({ source }) => source === loaded.source);
    return (await Promise.all(own.map((before) => currentRequest(context, before)))).some((request) =>
      isAgreed(context, request),
    );
  },
  () => '',
);

const currentRequest = memoize(
  async (context: Context, setup: Setup) => {
    const request = await requestAgain(context, setup);
    return { ...request, setup: withSecretIds(context, request) };
  },
  ({ id }) => id,
);

const loadProjectManifest = memoize(({ host }: Context, project: string) =>
  loadNearestManifest({ ...host, cwd: project }),
);

const placedRequest = memoize(
  (
    loaded: Loaded,
    context: Context,
    name: string | undefined,
    scope: Scope,
    project: string | undefined,
  ): SetupRequest => {
    const request = requestFor(context, loaded, name, { scope, project: project ?? loaded.folder });
    return { ...request, setup: withSecretIds(context, { ...request, setup: { ...request.setup, project } }) };
  },
  (_, ...rest) => JSON.stringify(rest),
);
