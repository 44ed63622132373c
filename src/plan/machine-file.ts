import type { Path } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { equal, groupBy, isMap, unique, valueAt, withValue } from '../formats/value.ts';
import { note } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { editsBetween, itemEdits, without } from '../kinds/merge.ts';
import { findInput } from '../manifest/inputs.ts';
import { asWritten, includeSource, namesInput, serverPart, withServers } from '../manifest/parts.ts';
import type { Manifest } from '../manifest/schema.ts';
import { serverTables } from '../manifest/schema.ts';
import { declareServer, hasCredentialInSource, includedSource, isMachineServer } from '../resolve/declaration.ts';
import { machineManifest } from '../resolve/machine.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { isMachineFile, machineFilePath } from '../sources/machine-file.ts';
import type { SetupChange } from '../store/journal.ts';
import { serverIn, serverNames, setupLabel, withSkippedExcluded } from '../store/setups.ts';
import type { ConfigFile, Setup } from '../store/state.ts';
import { includeItem, includePath, pinsCommit, prependManifestEdits, withTeamIncludes } from './includes.ts';
import type { Plan } from './plan.ts';

// Keeps the machine's file in sync: any change to a user-scope setup is also written to that file.

/** What a run knows of a setup besides its record. */
type Requested = Pick<SetupRequest, 'isGiven' | 'declaration'>;

interface Recording {
  /** By setup id. */
  requests: Map<string, Requested>;
  /**
   * Whether to add setups that the file lacks. This writes, so the run must have consent or be asking for it anyway.
   */
  migrates: boolean;
  /** Servers to take out of the file that have no record on this machine. */
  unrecorded?: string[];
  /** The user named the setups to remove, so they are also removed from the project's manifest. */
  isNamed?: boolean;
}

/** One server's part of the file before and after the run. */
interface PartChange {
  name: string;
  oldName: string;
  was?: Manifest;
  now?: Manifest;
}

/** The plan with the edits to the machine's file, and with each record marked as being in that file. */
export async function withMachineFile(context: Context, plan: Plan, recording: Recording): Promise<Plan> {
  const unlisted = plan.setups.flatMap(({ before, after }) =>
    !before && after?.scope === 'user' && hasCredentialInSource(context.host, after)
      ? [
          note(
            'warn',
            'not-exported',
            `"${setupLabel(context.host, after)}" is not listed in the machine's file, since its address holds a credential. On another machine, set it up again.`,
          ),
        ]
      : [],
  );
  const edited = await withEdits(context, { ...plan, diagnostics: [...plan.diagnostics, ...unlisted] }, recording);
  return withTeamIncludes(context, edited, recording);
}

async function withEdits(context: Context, plan: Plan, recording: Recording): Promise<Plan> {
  const { host, options, state } = context;
  const { requests, migrates, unrecorded = [] } = recording;
  const belongs = (setup: Setup | undefined): boolean =>
    setup !== undefined &&
    !isMachineFile(host, setup.source) &&
    (isMachineServer(setup) || (setup.included ?? includedSource(host, setup)) !== undefined);
  const isTouched = unrecorded.length > 0 || plan.setups.some(({ before, after }) => belongs(after) || belongs(before));
  if (options.mode === 'check' || !isTouched) return plan;

  const file = machineManifest(context);
  const isRecorded = (setup: Setup): boolean => file !== undefined && (setup.declared ?? setup.included) !== undefined;
  const inRun = new Set(plan.setups.map(({ id }) => id));
  const waiting = state.setups.filter(
    (setup) => migrates && !inRun.has(setup.id) && !isRecorded(setup) && belongs(setup),
  );
  const parts: PartChange[] = unrecorded.map((name) => ({ name, oldName: name, was: serverPart(file ?? {}, name) }));
  const includes: DirectClaim[] = [];
  const setups = [...waiting.map((setup) => ({ id: setup.id, before: setup, after: setup })), ...plan.setups].map(
    (change): SetupChange => {
      const { before, after } = change;
      const request = requests.get(change.id);
      const isUnchanged = before && after && !isRecorded(before) && !request?.declaration && !request?.isGiven;
      if (!(belongs(before) || belongs(after)) || (isUnchanged && !migrates)) return change;
      if (!isMachineServer((after ?? before) as Setup)) {
        const included = after && (includedAs(before, after) ?? includedSource(host, after));
        includes.push(
          ...includeClaims(
            host,
            file,
            before,
            after && { ...after, included },
            after?.git && (after.included ?? before?.included),
          ),
        );
        return { ...change, after: after && { ...after, included } };
      }
      const moved = after && isUnchanged ? withSkippedExcluded(state, after) : after;
      const part = changePart(host, file, { before, after: moved }, request);
      if (part) parts.push(part);
      return { ...change, after: moved && part ? { ...moved, declared: part.now && true } : moved };
    },
  );
  const claims = [
    ...parts.flatMap((part) => partClaims(host, file, part)),
    ...inputClaims(host, file, parts),
    ...includes,
  ];
  return prependManifestEdits(context, { ...plan, setups }, claims);
}

/** Undefined if the file has another server of that name, which is the user's and wins at the next `setup`. */
function changePart(
  host: Host,
  file: Manifest | undefined,
  { before, after }: Omit<SetupChange, 'id'>,
  { isGiven, declaration }: Requested = {},
): PartChange | undefined {
  const [oldName = '', name = oldName] = [(before ?? after)?.name, after?.name];
  const was = serverIn(file, oldName) && serverPart(file as Manifest, oldName);
  if (!after || serverNames(after).length === 0) return { name, oldName, was };
  const wanted = declareServer(host, after, name);
  if (isGiven || (!was && !(file && before?.declared))) return { name, oldName, was, now: wanted };
  if (!was || !(declaration ?? before?.declared)) return undefined;
  // Write only what the run changed, to keep the user's formatting and any edits that `setup` has not applied yet.
  const { answers, omitted } = declaration?.isReread ? after : ((declaration?.setup ?? before) as Setup);
  const start = declareServer(host, { ...((declaration?.setup ?? before) as Setup), answers, omitted }, name);
  const now = editsBetween([], start as Json, wanted as Json).reduce(
    (part, edit) =>
      edit.after === undefined
        ? without(part, edit.path as string[])
        : (withValue(part, edit.path as string[], edit.after) as Json),
    (declaration?.written ?? was) as Json,
  );
  return { name, oldName, was, now: now as Manifest };
}

function partClaims(host: Host, file: Manifest | undefined, { name, oldName, was, now }: PartChange): DirectClaim[] {
  const tables = serverTables.flatMap((table): DirectClaim[] => {
    const [old, value] = [valueAt(was?.[table] as Json, [oldName]), valueAt(now?.[table] as Json, [name])].map(
      (each) => (isMap(each) ? (asWritten(each) as Json) : each),
    );
    const items =
      name === oldName && itemEdits([table, name, 'args'], valueAt(old, ['args']), valueAt(value, ['args']));
    if (items && items.length > 0)
      return [
        claimAt(host, name, [table, name], withValue(value, ['args'], valueAt(old, ['args']))),
        ...items.map(({ path, after }) => claimAt(host, name, path, after)),
      ];
    if (name === oldName || old === undefined)
      return equal(old, value) ? [] : [claimAt(host, name, [table, name], value)];
    return [
      { ...claimAt(host, name, [table, name], value), renames: [table, oldName] },
      claimAt(host, oldName, [table, oldName], undefined),
    ];
  });
  const profiles = Object.entries(now && name === oldName ? {} : (file?.profiles ?? {}))
    .filter(([, members]) => members.includes(oldName))
    .map(([profile]) => claimAt(host, name, ['profiles', profile, { like: unique([oldName, name]) }], now && name));
  return [...tables, ...profiles];
}

/** Inputs are shared by name. An input is added if missing, and removed with the last server that uses it. */
function inputClaims(host: Host, file: Manifest | undefined, parts: PartChange[]): DirectClaim[] {
  const changed = parts.filter(({ was, now }) => !equal(was, now));
  if (!changed.some(({ was, now }) => was?.inputs ?? now?.inputs)) return [];
  const { inputs = {}, ...rest } = withServers(file ?? {}, (name) => !changed.some(({ oldName }) => oldName === name));
  const elsewhere = JSON.stringify(rest);
  const wanted = groupBy(
    changed.flatMap(({ now }) => Object.entries(now?.inputs ?? {})),
    ([key]) => key,
  );
  return changed.flatMap(({ name, was, now }) =>
    Object.keys({ ...was?.inputs, ...now?.inputs }).flatMap((key) => {
      const kept = namesInput(elsewhere, key) ? findInput({ inputs }, key) : undefined;
      const versions = [kept ?? [], (wanted.get(key) ?? []).map(([, input]) => input)].flat();
      // If any server treats the input as a secret, it is a secret for all of them.
      const value = versions.find(({ secret }) => secret) ?? versions[0];
      return equal(value, findInput({ inputs }, key)) ? [] : [claimAt(host, name, ['inputs', key], value as Json)];
    }),
  );
}

/** The existing `include` text for this source, if it is still correct. */
function includedAs(before: Setup | undefined, after: Setup): string | undefined {
  if (after.git) return pinsCommit(after.included, after) ? after.included : undefined;
  return !before || before.source === after.source ? after.included : undefined;
}

function includeClaims(
  host: Host,
  file: Manifest | undefined,
  before: Setup | undefined,
  after: Setup | undefined,
  replaced?: string,
): DirectClaim[] {
  const label = setupLabel(host, (after ?? before) as Setup);
  const item = (setup: Setup): Json => includeItem(host, setup, setup.included as string);
  if (replaced && after?.included && replaced !== after.included)
    return [claimAt(host, label, includePath(replaced, after.included), includeItem(host, after, after.included))];
  const isListed = file?.include?.some((each) => includeSource(each) === after?.included);
  const isAsBefore =
    isListed && after && (!before || equal(item({ ...before, included: after.included }), item(after)));
  return [
    ...(file && before?.included && before.included !== after?.included
      ? [claimAt(host, label, includePath(before.included), undefined)]
      : []),
    ...(after?.included && !isAsBefore ? [claimAt(host, label, includePath(after.included), item(after))] : []),
  ];
}

function claimAt(host: Host, name: string, path: Path, value: Json | undefined): DirectClaim {
  const place: ConfigFile = { file: machineFilePath(host), format: 'json' };
  return { kind: 'declaration', name, clients: [], place, path, value, scaffold: { scope: 'user' } };
}
