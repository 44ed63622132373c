import fs from 'node:fs';
import { beginCommit } from '../apply/commit.ts';
import { type Pack, scriptName, scriptSteps } from '../distribute/pack-file.ts';
import { quotePosix } from '../formats/shell.ts';
import { uniqueBy } from '../formats/value.ts';
import { type Diagnostic, difference, isError, note } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import { type Context, createContext } from '../inventory/context.ts';
import { usesProject } from '../manifest/variables.ts';
import { runScript, scriptLines, withPostInstall } from '../packs/scripts.ts';
import { isManifestEdited, loadPack, packClaims, readPackFile, readStoredPack } from '../packs/store.ts';
import type { ServerChange } from '../pipeline/changes.ts';
import type { Continuation, Operation, Preparation } from '../pipeline/operation.ts';
import type { Plan } from '../plan/plan.ts';
import { planFor } from '../plan/reconcile.ts';
import type { Detected } from '../resolve/clients.ts';
import { requestFor, requestsFor } from '../resolve/requests.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { SecretFile } from '../secrets/file.ts';
import type { Loaded } from '../sources/load.ts';
import { packFolder, secretsId, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { resolveSetups, setupOperation } from './setup.ts';
import { undoOperation } from './undo.ts';

/** What a run that installs packs does besides. */
export interface Alongside {
  detected: Detected[];
  changes: ServerChange[];
  wrap: (operation: Operation) => Operation;
}

interface PackRun {
  label: string;
  /** It also sets each pack up where the user stands, and not only where it is set up already. */
  here?: boolean;
  /** Its files are the stored ones, so its set-ups elsewhere are left alone. */
  isStored?: boolean;
  also?: (context: Context) => Promise<Alongside>;
}

interface Arriving {
  pack: Pack;
  loaded: Loaded;
}

/** What an author's installer runs. */
export function installOperation(context: Context, file: string): Preparation {
  const pack = readPackFile(context.host, file);
  return packOperation(context, [pack], { label: `setup ${pack.name}`, here: true });
}

/** Sets a stored pack up here, with its scripts. Undefined for one that has none. */
export function reinstallOperation(context: Context, folder: string): Preparation | undefined {
  const pack = readStoredPack(context.host, folder);
  const hasScript = scriptSteps.some((step) => pack?.files[scriptName(step, context.host.platform === 'win32')]);
  return pack && hasScript
    ? packOperation(context, [pack], { label: `setup ${pack.name}`, here: true, isStored: true })
    : undefined;
}

/**
 * Installs packs. The plan that the user agrees to is made before anything is stored. Then the files are stored and the
 * pre-install scripts run, and the set-ups are planned again with what those supplied.
 */
export function packOperation(context: Context, all: Pack[], run: PackRun): Preparation {
  const { host, options } = context;
  let packs = all;
  let arriving: Arriving[] = [];
  let alongside: Alongside | undefined;
  return {
    async detect(ask) {
      const kept = run.isStored || options.force ? [] : all.filter((pack) => isManifestEdited(host, pack));
      packs = all.filter((pack) => !kept.includes(pack));
      const left = kept.map(({ name }) =>
        difference(
          'edited',
          `The pack ${name} is not updated, since that would overwrite your changes to its manifest. To overwrite them, add --force.`,
        ),
      );
      arriving = await Promise.all(packs.map(async (pack) => ({ pack, loaded: await loadPack(host, pack) })));
      alongside = await run.also?.(context);
      const requests = arriving.flatMap((each) =>
        requestsOf(context, each, run).map((request) => ({ ...request, carried: each.pack.files })),
      );
      const { value, diagnostics } =
        packs.length > 0 && requests.length > 0
          ? await setupOperation(context, requests, run.label).detect(ask)
          : { value: [], diagnostics: [] };
      return { value: [...value, ...(alongside?.detected ?? [])], diagnostics: [...left, ...diagnostics] };
    },
    async resolve(detected, ask) {
      const ownerOf = ({ loaded }: Arriving): Detected | undefined =>
        detected.find(({ setup }) => setup.source === loaded.source);
      // A pack that has no project yet is stored with its inputs' defaults and what --input says.
      const storing = arriving
        .filter((each) => ownerOf(each) || requestsOf(context, each, run).length === 0)
        .map(
          (each): ServerChange => ({
            id: ownerOf(each)?.setup.id ?? each.pack.name,
            claims: run.isStored ? [] : packClaims(context, each.pack),
          }),
        );
      const changes = [...storing, ...(alongside?.changes ?? [])];
      const made = await resolveSetups(context, detected, { label: run.label, changes, isAllOrNothing: true }, ask);
      const operation = alongside?.wrap(made.value) ?? made.value;
      if (packs.length === 0) return { ...made, value: operation };

      const scripts = arriving.flatMap((each) =>
        (ownerOf(each) ? (['pre-install', 'post-install'] as const) : (['pre-install'] as const)).flatMap((step) =>
          scriptLines(host, step, each.loaded, each.pack.files),
        ),
      );
      const value: Operation = {
        ...operation,
        preface: [...(operation.preface ?? []), ...scripts],
        scripts,
        continuation: (plan) =>
          storeAndGoOn(context, arriving, run, { plan, secrets: operation.launches?.(plan, []).unsaved }),
      };
      const later = options.mode === 'apply' ? [] : arriving.flatMap((each) => laterNote(context, each, run));
      return { value, diagnostics: [...made.diagnostics, ...later] };
    },
  };
}

/** One for each set-up that the pack has, and for here. A pack for projects has none in the home folder. */
function requestsOf(context: Context, { loaded }: Arriving, { here, isStored }: PackRun): SetupRequest[] {
  const earlier = context.state.setups
    .filter(({ source, project }) => source === loaded.source && context.exists(project ?? context.host.home))
    .map(({ scope, project }) => requestFor(context, loaded, loaded.manifest.name, { scope, project }));
  const isForProjects = usesProject(loaded.manifest) || (loaded.manifest.scope ?? 'user') !== 'user';
  const own = (here && (context.project || !isForProjects) ? requestsFor(context, loaded).value : []).map(
    (request) => ({
      ...request,
      isInstalling: true,
    }),
  );
  const others = isStored ? [] : earlier.map((request) => ({ ...request, keepsAnswers: own.length > 0 }));
  return uniqueBy([...own, ...others], ({ setup }) => setup.id);
}

function laterNote(context: Context, each: Arriving, run: PackRun): Diagnostic[] {
  const isUnplaced = run.here && !context.project && requestsOf(context, each, run).every(({ setup }) => setup.project);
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

async function storeAndGoOn(
  context: Context,
  all: Arriving[],
  run: PackRun,
  { plan, secrets }: { plan: Plan; secrets?: Map<string, SecretFile> },
): Promise<Continuation> {
  const { host, options } = context;
  const agreed = new Map(plan.setups.flatMap(({ id, after }) => (after ? [[id, after]] : [])));
  const planned = ({ loaded }: Arriving): Setup[] =>
    [...agreed.values()].filter(({ source }) => source === loaded.source);
  const arriving = all.filter((each) => planned(each).length > 0 || requestsOf(context, each, run).length === 0);
  const now = (): Context => createContext(host, { ...options, yes: true });

  for (const { pack } of arriving) fs.mkdirSync(packFolder(host, pack.name), { recursive: true, mode: 0o700 });
  const first = run.isStored ? [] : arriving.flatMap(({ pack }) => packClaims(context, pack));
  const isStored = await commitAlone(now(), await planFor(now(), run.label, [], () => ({ first })));
  const joins = isStored ? now().state.lastRun : undefined;
  // A failure leaves the stored pack as it was, unless entries have been written for the new one.
  const settle = async (hasFailed: boolean): Promise<void> => {
    const patient = createContext({ ...host, signal: new AbortController().signal }, options);
    if (hasFailed && joins && patient.state.history.at(-1)?.id === joins)
      await commitAlone(patient, await undoOperation(patient).plan([]));
  };
  try {
    for (const each of arriving)
      await runScript(host, 'pre-install', planned(each)[0] ?? { ...each.loaded, answers: options.inputs });
  } catch (error) {
    await settle(true);
    throw error;
  }

  const next = now();
  const requests = arriving
    .flatMap((each) => requestsOf(next, each, run))
    .flatMap((request): SetupRequest[] => {
      const setup = agreed.get(request.setup.id);
      if (!setup) return [];
      const stored = serverNames(setup).flatMap((name) =>
        [secrets?.get(secretsId(setup, name)) ?? []].flat().map((file) => [name, { ...file, destinations: undefined }]),
      );
      return [
        { ...request, setup: { ...setup, launchers: request.setup.launchers }, stored: Object.fromEntries(stored) },
      ];
    });
  const alongside = await run.also?.(next);
  const work: Preparation = {
    async detect() {
      const { value, diagnostics } =
        requests.length > 0 ? await setupOperation(next, requests, run.label).detect() : { value: [], diagnostics: [] };
      return {
        value: [...value, ...(alongside?.detected ?? [])],
        diagnostics: [...diagnostics, ...arriving.flatMap((each) => laterNote(next, each, run))],
      };
    },
    async resolve(detected) {
      const made = await resolveSetups(next, detected, {
        label: run.label,
        changes: alongside?.changes,
        isAllOrNothing: run.also !== undefined,
      });
      const operation = alongside?.wrap(made.value) ?? made.value;
      const stored = isStored
        ? arriving.map(({ pack }) =>
            note(
              'info',
              'pack-stored',
              `The pack ${pack.name} is stored in ${tilde(host, packFolder(host, pack.name))}.${requests.some(({ before }) => before) ? ' Restart your clients to use it.' : ''}`,
            ),
          )
        : [];
      const value: Operation = {
        ...operation,
        wroteBefore: isStored,
        plan: async (earlier) => ({ ...(await operation.plan(earlier)), joins }),
        nextSteps: async (...given) => [
          ...((await operation.nextSteps?.(...given)) ?? []),
          ...(given[1].some(isError) ? [] : stored),
        ],
      };
      return { ...made, value };
    },
  };
  return {
    context: next,
    work: withPostInstall(
      next,
      work,
      requests.map(({ setup }) => setup),
    ),
    settle,
  };
}

/** Writes a plan that concerns no client. Returns whether it changed a file. */
async function commitAlone(context: Context, plan: Plan): Promise<boolean> {
  const { value: commit } = await beginCommit(context, plan, []);
  const written = await commit?.finish([]).catch(async (error) => Promise.reject(await commit.abort(error)));
  return Boolean(written?.length);
}
