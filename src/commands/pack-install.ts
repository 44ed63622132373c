import fs from 'node:fs';
import { beginCommit } from '../apply/commit.ts';
import { scriptName, scriptSteps } from '../distribute/pack-file.ts';
import { quotePosix } from '../formats/shell.ts';
import { groupBy, uniqueBy } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { type Diagnostic, difference, isError, note, staged, toDiagnostic } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { type Context, createContext } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { isWebAddress } from '../manifest/parse.ts';
import { prepareBuild } from '../packs/builds.ts';
import { runScript, runScripts, scriptLines } from '../packs/scripts.ts';
import { downloadPack, isManifestEdited, loadPack, packClaims, readPackFile, readStoredPack } from '../packs/store.ts';
import type { Continuation, Effect, Operation, RunState } from '../pipeline/operation.ts';
import { planRun } from '../pipeline/plan.ts';
import type { ServerChange } from '../plan/changes.ts';
import type { Desired } from '../plan/desired.ts';
import type { Plan } from '../plan/plan.ts';
import { planFor } from '../plan/reconcile.ts';
import { projectUse, requestFor, requestsFor } from '../resolve/requests.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { redact } from '../secrets/redact.ts';
import { fetchDownload, findMissingDownloads } from '../sources/downloads.ts';
import type { Loaded } from '../sources/load.ts';
import type { Pack } from '../store/pack-record.ts';
import { PACK_FILE } from '../store/pack-record.ts';
import { packFolder, secretsId, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { setupOperation } from './setup.ts';
import { undoOperation } from './undo.ts';

/** What a run that installs packs does to other servers. */
export type ServerUpdates = Required<Pick<Operation, 'effects' | 'notes'>> & {
  desired: Required<Pick<Desired, 'setups' | 'changes' | 'together'>>;
};

interface PackRun {
  label: string;
  /** Also set each pack up for the current folder, not only where it is set up already. */
  here?: boolean;
  /** The pack is the copy that is stored already, so its setups elsewhere are left alone. */
  isStored?: boolean;
  also?: (context: Context) => Promise<ServerUpdates>;
}

interface IncomingPack {
  pack: Pack;
  loaded: Loaded;
}

/** Installs a pack from a file or URL. A pack's installer script runs this. */
export async function installOperation(context: Context, file: string): Promise<Operation> {
  const pack = isWebAddress(file)
    ? await downloadPack(context, file.slice(0, -PACK_FILE.length - 1))
    : readPackFile(context.host, file);
  return packOperation(context, [pack], { label: `setup ${pack.name}`, here: true });
}

/** Downloads and installs the packs at these addresses, and applies `requests` in the same run. */
export async function includedPacksOperation(
  context: Context,
  urls: string[],
  requests: SetupRequest[],
  label: string,
): Promise<Operation> {
  const isChecking = context.options.mode === 'check';
  const fetched = staged<Pack>(
    await Promise.all(
      urls.map((url) =>
        isChecking
          ? difference('not-installed', `The pack at ${redact(url)} is not installed.`)
          : downloadPack(context, url).catch(toDiagnostic),
      ),
    ),
  );
  const own = { setups: requests, changes: [], together: [] };
  const operation = await packOperation(context, fetched.value, {
    label,
    here: true,
    also: async () => ({ desired: own, effects: [], notes: [] }),
  });
  return { ...operation, notes: [...fetched.diagnostics, ...(operation.notes ?? [])] };
}

/** Sets a stored pack up here and runs its scripts. Undefined if the pack has no scripts. */
export async function reinstallOperation(context: Context, folder: string): Promise<Operation | undefined> {
  const pack = readStoredPack(context.host, folder);
  const hasScript = scriptSteps.some((step) => pack?.files[scriptName(step, context.host.platform === 'win32')]);
  return pack && hasScript
    ? packOperation(context, [pack], { label: `setup ${pack.name}`, here: true, isStored: true })
    : undefined;
}

/**
 * Installs packs. The plan that the user agrees to is made before anything is stored. Then the files are stored and the
 * pre-install scripts run, and the setups are planned again with what those supplied.
 */
export async function packOperation(context: Context, all: Pack[], run: PackRun): Promise<Operation> {
  const { host, options } = context;
  const kept = run.isStored || may(context, 'overwrite') ? [] : all.filter((pack) => isManifestEdited(host, pack));
  const left = kept.map(({ name }) =>
    difference(
      'edited',
      `The pack ${name} is not updated, since that would overwrite your changes to its manifest. To overwrite them, add --force.`,
    ),
  );
  const incoming = await Promise.all(
    all.filter((pack) => !kept.includes(pack)).map(async (pack) => ({ pack, loaded: await loadPack(host, pack) })),
  );
  const planned = incoming.map((each) => ({ ...each, requests: packRequests(context, each, run) }));
  const requests = planned.flatMap(({ pack, requests: own }) =>
    own.map((request) => ({ ...request, carried: pack.files })),
  );
  const storing = planned.map(
    ({ pack, requests: [first] }): ServerChange => ({
      id: first?.setup.id ?? pack.name,
      claims: run.isStored ? [] : packClaims(context, pack),
    }),
  );
  const restart: Effect = {
    stage: 'restart',
    preview: planned.flatMap(({ pack, loaded, requests: own }) =>
      (['pre-install', 'post-install'] as const)
        .slice(0, own.length > 0 ? 2 : 1)
        .flatMap((step) => scriptLines(host, step, loaded, pack.files)),
    ),
    isScript: true,
    perform: (state) => storeAndRestart(context, incoming, run, state),
  };
  const preface = incoming.flatMap((each) =>
    describeVersions(context, each).map((versions) => `# updates ${each.pack.name} from ${versions}`),
  );
  const later = options.mode === 'apply' ? [] : incoming.flatMap((each) => warnIfPackUnplaced(context, each, run));
  return withServerUpdates(context, run, {
    label: run.label,
    desired: {
      setups: validateRequests(context, requests, run),
      changes: storing,
      together: requests.map(({ setup }) => [setup.id]),
    },
    preface,
    effects: incoming.length > 0 ? [restart] : [],
    notes: [...left, ...later],
  });
}

/** "1.2 to 1.3", for a pack that is set up in another version. */
function describeVersions({ state }: Context, { loaded: { source, manifest } }: IncomingPack): string[] {
  const current = state.setups.find((setup) => setup.source === source)?.manifest.version;
  return current && manifest.version && current !== manifest.version ? [`${current} to ${manifest.version}`] : [];
}

/** Refuses an `--input` or `--secret` that none of these setups has. */
function validateRequests(context: Context, requests: SetupRequest[], { label }: PackRun): Desired['setups'] {
  return requests.length > 0 ? setupOperation(context, requests, label).desired.setups : [];
}

async function withServerUpdates(context: Context, { also }: PackRun, operation: Operation): Promise<Operation> {
  const updates = await also?.(context);
  if (!updates) return operation;
  const { desired, effects = [], notes = [] } = operation;
  const { setups = [], changes = [], together = setups.map(({ setup }) => [setup.id]) } = desired;
  return {
    ...operation,
    desired: {
      ...desired,
      setups: [...setups, ...updates.desired.setups],
      changes: [...changes, ...updates.desired.changes],
      together: [...together, ...updates.desired.together],
    },
    effects: [...updates.effects, ...effects],
    notes: [...notes, ...updates.notes],
  };
}

/**
 * One request for each existing setup of the pack, and one for the current folder. A pack
 * for projects is not set up in the home folder.
 */
function packRequests(context: Context, { loaded }: IncomingPack, { here, isStored }: PackRun): SetupRequest[] {
  const earlier = context.state.setups
    .filter(({ source, project }) => source === loaded.source && context.exists(project ?? context.host.home))
    .map(({ scope, project }) => requestFor(context, loaded, loaded.manifest.name, { scope, project }));
  const { inProject, onlyByWorkspace } = projectUse(loaded.manifest);
  const isForProjects = (inProject && !onlyByWorkspace) || (loaded.manifest.scope ?? 'user') !== 'user';
  const own = (here && (context.project || !isForProjects) ? requestsFor(context, loaded).value : []).map(
    (request) => ({
      ...request,
      isInstalling: true,
    }),
  );
  const others = isStored ? [] : earlier.map((request) => ({ ...request, keepsAnswers: own.length > 0 }));
  return uniqueBy([...own, ...others], ({ setup }) => setup.id);
}

function warnIfPackUnplaced(context: Context, each: IncomingPack, run: PackRun): Diagnostic[] {
  const isUnplaced =
    run.here && !context.project && packRequests(context, each, run).every(({ setup }) => setup.project);
  return isUnplaced
    ? [
        note(
          'todo',
          'next-step',
          `${each.pack.name} is for projects. In each one's folder, run: mcprig setup ${quotePosix(each.pack.name)}`,
        ),
      ]
    : [];
}

async function storeAndRestart(
  context: Context,
  all: IncomingPack[],
  run: PackRun,
  { plan, prepared }: RunState,
): Promise<Continuation> {
  const { host, options } = context;
  const secrets = new Map(prepared.flatMap((each) => each.secrets.map(({ id, file }) => [id, file] as const)));
  const agreed = new Map(plan.setups.flatMap(({ id, after }) => (after ? [[id, after]] : [])));
  const planned = ({ loaded }: IncomingPack): Setup[] =>
    [...agreed.values()].filter(({ source }) => source === loaded.source);
  const incoming = all.filter((each) => planned(each).length > 0 || packRequests(context, each, run).length === 0);
  const now = (): Context => createContext(host, { ...options, yes: true });

  for (const { pack } of incoming) fs.mkdirSync(packFolder(host, pack.name), { recursive: true, mode: 0o700 });
  const endings = incoming.map(({ pack, loaded }) => prepareBuild(context, pack, loaded.folder));
  const first = run.isStored ? [] : incoming.flatMap(({ pack }) => packClaims(context, pack));
  const isStored = await commitAlone(now(), await planFor(now(), run.label, [], () => ({ first })));
  const stored = now().state.history.at(-1)?.id;
  const joins = isStored ? stored : undefined;
  // A failure leaves the stored pack as it was, unless entries have been written for the new one.
  const settle = async (hasFailed: boolean): Promise<void> => {
    const patient = createContext({ ...host, signal: new AbortController().signal }, options);
    const isUntouched = hasFailed && patient.state.history.at(-1)?.id === stored;
    if (isUntouched && joins)
      await commitAlone(patient, await planRun(patient, { operation: undoOperation(patient), prepared: [] }, []));
    for (const end of endings) end(isUntouched);
  };
  try {
    for (const each of incoming) {
      const place = planned(each)[0] ?? { ...each.loaded, answers: options.inputs };
      for (const download of findMissingDownloads(host, place)) await fetchDownload(host, download);
      await runScript(host, 'pre-install', place);
    }
  } catch (error) {
    await settle(true);
    throw error;
  }

  const next = now();
  const requests = incoming
    .flatMap((each) => packRequests(next, each, run))
    .flatMap((request): SetupRequest[] => {
      const setup = agreed.get(request.setup.id);
      if (!setup) return [];
      const stored = serverNames(setup).flatMap((name) =>
        [secrets.get(secretsId(setup, name)) ?? []].flat().map((file) => [name, { ...file, destinations: undefined }]),
      );
      return [
        { ...request, setup: { ...setup, launchers: request.setup.launchers }, stored: Object.fromEntries(stored) },
      ];
    });
  const restart = requests.some(({ before }) => before) ? ' Restart your clients to use it.' : '';
  const operation = await withServerUpdates(next, run, {
    label: run.label,
    desired: {
      setups: validateRequests(next, requests, run),
      joins,
      together: requests.some(({ before }) => before)
        ? [...groupBy(requests, ({ setup }) => setup.folder).values()].map((same) => same.map(({ setup }) => setup.id))
        : undefined,
    },
    effects: postInstall(
      host,
      requests.map(({ setup }) => setup),
    ),
    notes: incoming.flatMap((each) => warnIfPackUnplaced(next, each, run)),
    closingNotes: (isStored ? incoming : []).flatMap((each) => [
      note(
        'info',
        'pack-stored',
        `The pack ${each.pack.name} is stored in ${tilde(host, packFolder(host, each.pack.name))}.${restart}`,
      ),
      ...describeVersions(context, each).map((versions) =>
        note('info', 'updated', `${each.pack.name} went from ${versions}.`),
      ),
    ]),
  });
  return { context: next, operation, settle };
}

/** Runs the post-install script of each of these setups that was applied without errors. */
function postInstall(host: Host, setups: Setup[]): Effect[] {
  const preview = uniqueBy(setups, ({ folder }) => folder).flatMap((setup) => scriptLines(host, 'post-install', setup));
  const perform = ({ plan, diagnostics }: RunState): Promise<Staged<undefined>> => {
    const isSound = (id: string): boolean =>
      setups.some((setup) => setup.id === id) &&
      !diagnostics.some((each) => isError(each) && (each.subject.setup ?? id) === id);
    return runScripts(
      host,
      'post-install',
      plan.setups.flatMap(({ id, after }) => (after && isSound(id) ? [after] : [])),
    );
  };
  return preview.length > 0 ? [{ stage: 'after-commit', preview, isScript: true, perform }] : [];
}

/** Writes a plan that concerns no client. Returns whether it changed a file. */
async function commitAlone(context: Context, plan: Plan): Promise<boolean> {
  const { value: commit } = await beginCommit(context, plan, []);
  const written = await commit?.finish([]).catch(async (error) => Promise.reject(await commit.abort(error)));
  return Boolean(written?.length);
}
