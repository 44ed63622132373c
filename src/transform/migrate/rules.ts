import path from 'node:path';
import { readEntry } from '../../clients/read-entry.ts';
import { hasReference, showText } from '../../clients/references.ts';
import { guessTransport } from '../../clients/spec.ts';
import { createEditor } from '../../formats/editor.ts';
import { parseJson } from '../../formats/json.ts';
import { equal, type Json, unique, valueAt, withValue } from '../../formats/value.ts';
import type { Code } from '../../host/codes.ts';
import { difference, note, staged, toDiagnostic } from '../../host/diagnostic.ts';
import { attempt, Failure } from '../../host/failure.ts';
import type { Context } from '../../inventory/context.ts';
import { dependsOnClientCwd } from '../../inventory/faults.ts';
import { differingParts, groupByFingerprint } from '../../inventory/fingerprint.ts';
import { findAllowedForm, findPolicyFault } from '../../inventory/policy.ts';
import { type Entry, isVisibleHere } from '../../inventory/scan.ts';
import { plainVariables } from '../../inventory/secret-faults.ts';
import { lacksType } from '../../inventory/spelling-faults.ts';
import type { Claim } from '../../kinds/kind.ts';
import { serverClaim } from '../../kinds/server.ts';
import { launchIn, rewriteEntry, withLaunch } from '../../kinds/server-entry.ts';
import { isSameServer, legacyArgsIn } from '../../kinds/server-replacement.ts';
import { decodeLaunch } from '../../launch/encode.ts';
import type { Launcher } from '../../launch/resolve.ts';
import { systemFolders } from '../../launch/search.ts';
import { findInput, inputsIn, referenceTo } from '../../manifest/inputs.ts';
import { expandFor, usesProject } from '../../manifest/variables.ts';
import { decideWanted } from '../../plan/decide.ts';
import { type Drift, isHandEdited } from '../../plan/drift.ts';
import { receiptsFor } from '../../plan/lock-file.ts';
import { withEntryReferences } from '../../resolve/entry-references.ts';
import { movedSecrets } from '../../resolve/entry-secrets.ts';
import { missingInputs } from '../../resolve/inputs.ts';
import { launcherFor } from '../../resolve/paths.ts';
import { gatherSecrets, type SecretUpdate } from '../../resolve/secrets.ts';
import { resolveServer } from '../../resolve/servers.ts';
import { secretNames } from '../../secrets/literals.ts';
import { type Step, writes } from '../../store/step.ts';
import { fixLaunchers } from './launchers.ts';
import type { Corrected } from './manifest-rules.ts';
import { correctProjectPaths, ownLauncher, renameVariables } from './manifest-rules.ts';
import { moveRemoteKeys, replaceProxy } from './remote.ts';
import type { Repair } from './repair.ts';
import type { Wanted } from './wanted.ts';

/** The default repairs of `migrate apply`. `drift` is the planner's result for an entry that a setup owns. */
export async function planRepair(
  context: Context,
  entry: Entry,
  wanted: Wanted | undefined,
  drift: Drift | undefined,
): Promise<Repair> {
  let repair: Repair = { issues: [], value: entry.value, receipt: entry.receipt, secrets: [] };
  if (drift && isHandEdited(drift)) {
    const { handEdits, after, receipt } = drift.step;
    const issue = note('warn', 'hand-edited', `${handEdits?.keys.join(', ')} changed after mcprig wrote it.`);
    repair = { ...repair, issues: [issue], value: after as Json, receipt: receipt?.after };
  }
  if (wanted) repair = await followManifest(context, entry, repair, { wanted, drift });
  return keepPolicyAllowed(context, entry, fixLaunchers(context, entry, addType(entry, repair)));
}

export function addType(entry: Pick<Entry, 'at'>, base: Repair): Repair {
  if (!lacksType(entry, base.value)) return base;
  const type = guessTransport(String(valueAt(base.value, ['url'])));
  const issue = note('warn', 'missing-type', 'it has a URL and no "type", so its client skips it.');
  return { ...base, issues: [...base.issues, issue], value: withValue(base.value, ['type'], type) as Json };
}

/** Rewrites a repair so that an allowlist accepts it. Drops a repair that would get a working entry blocked. */
function keepPolicyAllowed(context: Context, entry: Entry, repair: Repair, otherwise?: Repair): Repair {
  const repaired = { ...entry, spec: readEntry(entry.at.dialect, repair.value) };
  if (!findPolicyFault(context, repaired)) return repair;
  const none = otherwise ?? { issues: [], value: entry.value, receipt: entry.receipt, secrets: [] };
  const allowed = entry.scope === 'project' ? undefined : findAllowedForm(context, repaired);
  const value = allowed && rewriteEntry({ ...entry, value: repair.value }, entry.name, allowed).value;
  if (value === undefined || equal(value, none.value)) return none;
  const issues = repair.issues.filter(({ code }) => code !== 'bare-launcher');
  const own = findPolicyFault(context, entry)
    ? [note('warn', 'policy-blocked', 'a policy allows its program only under a different name or path.')]
    : [];
  return { ...repair, issues: [...issues, ...own], value };
}

/** The same repair with the changes that are made only when asked for; undefined if there are none. */
export function withOptionalRepairs(
  context: Context,
  entry: Entry,
  base: Repair,
  wanted: Wanted | undefined,
): Repair | undefined {
  const proxyless = replaceProxy(context, entry, base);
  const anchored = anchorInProject(context, entry, unpinPath(context, entry, proxyless, wanted));
  const repair = moveRemoteKeys(context, entry, moveSecrets(context, entry, anchored));
  const allowed = repair === base ? base : keepPolicyAllowed(context, entry, repair, base);
  return allowed === base ? undefined : allowed;
}

/** Moves plain-text credentials to a private file. */
function moveSecrets(context: Context, entry: Entry, base: Repair): Repair {
  const launch = launchIn(entry, base.value);
  const names = plainVariables(launch, entry);
  if (!launch || names.length === 0) return base;
  const current = decodeLaunch(launch);
  const [moved = {}, env = {}] = [true, false].map((isMoved) =>
    Object.fromEntries(Object.entries(current.env).filter(([name]) => names.includes(name) === isMoved)),
  );
  const [secrets] = movedSecrets(context, entry, { values: moved }) as [SecretUpdate];
  return {
    ...base,
    issues: [
      ...base.issues,
      note('info', 'plain-secret', `${names.join(', ')} can move from plain text to a private file.`),
    ],
    value: withLaunch(context, entry, base.value, {
      ...current,
      env,
      secrets: unique([secrets.id, ...current.secrets]),
    }),
    secrets: [...base.secrets, secrets],
  };
}

/** Makes a team's entry start from any subfolder. Each teammate then needs mcprig on PATH. */
function anchorInProject(context: Context, entry: Entry, base: Repair): Repair {
  const launch = launchIn(entry, base.value);
  if (!launch || !dependsOnClientCwd(entry)) return base;
  const issue = note('info', 'relative-path', "its paths work only when the client is started at the project's root.");
  return {
    ...base,
    issues: [...base.issues, issue],
    value: withLaunch(context, entry, base.value, { ...decodeLaunch(launch), inProject: true }),
  };
}

/** If mcprig wrote a full PATH for an interpreter, replaces it with folders prepended to the client's PATH. */
function unpinPath(context: Context, entry: Entry, base: Repair, wanted: Wanted | undefined): Repair {
  const [launch, written] = [base.value, base.receipt?.value].map((value) => launchIn(entry, value));
  if (!launch || !written || wanted?.server.env?.PATH !== undefined) return base;
  const {
    env: { PATH, ...env },
    ...current
  } = decodeLaunch(launch);
  const system = systemFolders(context.host);
  const folders = PATH?.split(path.delimiter) ?? [];
  const own = folders.slice(0, -system.length);
  if (PATH !== decodeLaunch(written).env.PATH || own.length === 0 || !equal(folders.slice(own.length), system))
    return base;
  const issue = note(
    'info',
    'fixed-path',
    "its PATH replaces the client's own, so the server cannot find your other tools.",
  );
  return {
    ...base,
    issues: [...base.issues, issue],
    value: withLaunch(context, entry, base.value, { ...current, env, path: own }),
  };
}

async function followManifest(
  context: Context,
  entry: Entry,
  base: Repair,
  { wanted, drift }: { wanted: Wanted; drift?: Drift },
): Promise<Repair> {
  const { server, request } = wanted;
  const launch = readEntry(entry.at.dialect, base.value)?.launch;
  const isManaged = entry.receipt !== undefined;
  const matches = drift
    ? !writes(drift.step) || isHandEdited(drift)
    : attempt(() => !writes(stepToManifest(context, entry, entry.value, wanted)));
  const rewrite = (earlier: Repair, code: Code, message: string): Promise<Repair> =>
    rewriteFromManifest(
      context,
      entry,
      { ...earlier, issues: [...earlier.issues, note('warn', code, message)] },
      wanted,
    );
  if (launch?.transport !== 'stdio' || !server.command) {
    const reachesIt = launch?.transport !== 'stdio' && launch && showText(launch.url) === server.url;
    return isManaged || matches || reachesIt || !isVisibleHere(context, entry)
      ? base
      : rewrite(base, 'hand-edited', 'it does not connect to the server in the manifest.');
  }

  const renamed = renameVariables(decodeLaunch(launch), wanted);
  // At user scope no project owns the entry, so there is no right value for ${project}.
  const canCompare =
    !matches &&
    (isManaged || inputsIn(request.setup.manifest, server).length === 0) &&
    (request.setup.project !== undefined || !usesProject(JSON.stringify(server)));
  const withRule = ({ issues, process }: Corrected, earlier: Repair): Repair => ({
    ...earlier,
    issues: [...earlier.issues, ...issues],
    value: withLaunch(context, entry, earlier.value, process),
  });
  const repair = withRule(renamed, base);
  if (!canCompare) return repair;
  const legacy = legacyArgsIn(renamed.process.argv, server);
  if (legacy) return rewrite(repair, 'legacy-launch', `it still starts the old way, with ${legacy.join(' ')}.`);
  const launcher = ownLauncher(context, wanted, renamed.process);
  // The same name with another program, in another project, is somebody else's server.
  if (!launcher && !isManaged)
    return isVisibleHere(context, entry)
      ? rewrite(base, 'hand-edited', 'it starts a different program from the one in the manifest.')
      : base;
  if (!launcher) return repair;

  const corrected = withRule(correctProjectPaths(context, entry, renamed.process, wanted, launcher), repair);
  const planned = isManaged
    ? undefined
    : attempt(() => stepToManifest(context, entry, corrected.value, wanted, launcher).after);
  const versions = [corrected.value, planned ?? corrected.value].map((value) => ({
    ...entry,
    value,
    spec: readEntry(entry.at.dialect, value),
  }));
  const parts = differingParts(groupByFingerprint(context, versions));
  return parts.length > 0
    ? rewrite(corrected, 'hand-edited', `it differs from the manifest in ${parts.join(', ')}.`)
    : corrected;
}

/** What `setup --force` would do with this value in the entry's place. */
function stepToManifest(context: Context, entry: Entry, value: Json, wanted: Wanted, own?: Launcher): Step {
  const { setup } = wanted.request;
  const spec = setup.scope === 'project' || setup.adoption ? readEntry(entry.at.dialect, value) : undefined;
  const form = spec ? withEntryReferences(setup.manifest, wanted.server, spec) : wanted.server;
  const unanswered = inputsIn(setup.manifest, form).filter(
    (name) =>
      !findInput(setup.manifest, name)?.secret &&
      expandFor(context.host, setup, referenceTo(name)) === referenceTo(name),
  );
  if (unanswered.length > 0)
    throw new Failure('missing-input', `It needs the input ${unanswered.join(', ')}, which \`mcprig setup\` asks for.`);
  const { command } = form;
  const [launcher, self] = [command, 'mcprig'].map((each) =>
    each === undefined ? undefined : (each === command && own) || launcherFor(context, setup, each).value,
  );
  const server = resolveServer(context, setup, { ...wanted, server: form }, launcher).value;
  const made = staged<Claim>(
    serverClaim(context, { setup, self: self as Launcher, receipts: receiptsFor(context, setup) }, server, {
      ...entry,
      value,
    }),
  );
  const [claim] = made.value;
  if (!claim) throw new Failure('unsupported', made.diagnostics[0]?.message as string);
  const tree = createEditor<null>(parseJson(''));
  tree.set(claim.path, value, null);
  return decideWanted(claim, entry.receipt, entry.receipt?.owners ?? [], {
    tree,
    overwrites: true,
    peers: [],
    firstStep: () => undefined,
  });
}

/** The entry that `setup` would write, with the secrets that it needs. */
async function rewriteFromManifest(context: Context, entry: Entry, base: Repair, wanted: Wanted): Promise<Repair> {
  try {
    const { after, receipt } = stepToManifest(context, entry, base.value, wanted);
    const repair = { ...base, value: after as Json, receipt: entry.receipt && receipt?.after };
    if (secretNames(wanted.server).length === 0) return repair;
    const spec = readEntry(entry.at.dialect, base.value);
    const isSame = spec && isSameServer(context, wanted.request.setup, wanted.server, spec);
    const variables = Object.entries((isSame && launchIn(entry, base.value)?.env) || {}).filter(
      ([, value]) => !hasReference(value) && !value.includes('${'),
    );
    const literals = variables.map(([name, value]) => ({ server: entry.name, name, value }));
    const secrets = (await gatherSecrets(context, { ...wanted.request, before: entry.setup, literals }, wanted)).value;
    if (secrets.missing.length > 0) throw missingInputs(secrets.missing, [entry.name]);
    return { ...repair, secrets: [...base.secrets, secrets] };
  } catch (error) {
    return {
      ...base,
      issues: [...base.issues, difference('blocked', `it cannot be set up again yet. ${toDiagnostic(error).message}`)],
    };
  }
}
