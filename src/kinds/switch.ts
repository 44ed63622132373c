import type { Switch } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import type { Path } from '../formats/path.ts';
import { quotePosix } from '../formats/shell.ts';
import { equal, type Json, valueAt } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import { isInstalled, serverFile } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import {
  copyPathFor,
  copyText,
  type Parked,
  parkedEntries,
  positionAmong,
  withParkedValue,
} from '../inventory/parked.ts';
import type { Entry } from '../inventory/scan.ts';
import { listSwitches, type Placed } from '../inventory/switches.ts';
import { tryReadJournal } from '../store/journal.ts';
import type { ConfigFile } from '../store/state.ts';
import { makeReceiptKey } from '../store/state.ts';
import { type Step, writes } from '../store/step.ts';
import type { DirectClaim } from './kind.ts';

/** The fields of an entry that are needed to switch it off or on. */
export type Switchable = Pick<
  Entry,
  'client' | 'name' | 'scope' | 'project' | 'at' | 'path' | 'value' | 'parked' | 'siblings' | 'spelling'
>;

/**
 * Switches a server off by its client's own switch. Where there is none, the entry is taken out and kept in a private
 * file. `forTeam` rules out a switch that only this user has.
 */
export function switchOff(context: Context, entry: Switchable, forTeam = false): DirectClaim[] {
  return offClaims(context, entry, forTeam).map((claim) => ({ ...claim, turns: 'off' }));
}

function offClaims(context: Context, entry: Switchable, forTeam: boolean): DirectClaim[] {
  const { client, name, scope, project, at, path, value } = entry;
  const { switchKey } = at.dialect;
  const common = { name, clients: [client.id], place: at.place };
  if (switchKey) return [{ ...common, kind: 'switch', path: [...path, switchKey], value: switchKey === 'disabled' }];
  const own = listSwitches(context, entry).find(({ reach }) => reach === 'user' || (reach && scope !== 'user'));
  if (own && !forTeam) return [switchClaim(context, entry, own, own.value)];

  const sharers = clients.filter(
    (other) =>
      other === client ||
      (isInstalled(context, other) && serverFile(context, other, entry)?.place.file === at.place.file),
  );
  const slot = { name, place: at.place, path };
  const earlier = parkedEntries(context).get(makeReceiptKey(context, slot));
  if (earlier && !equal(earlier.value, value))
    throw new Failure(
      'name-taken',
      `${client.name} has another "${name}" that is switched off, and its saved copy would be overwritten.`,
      `First rename the enabled server: mcprig edit ${quotePosix(name)} --rename NEW --client ${client.id}`,
    );
  const parked = {
    ...slot,
    clients: sharers.map(({ id }) => id),
    scope,
    project,
    value,
    copy: copyPathFor(context, slot),
    ...(client.listed && { order: listOrder(context, entry), spelling: entry.spelling }),
  };
  return [copyClaim(parked, copyText(context.host, parked)), { ...common, kind: 'server', path, value: undefined }];
}

/**
 * Takes back whatever switches the server off. `switches` are those outside its entry that are set. `byManifest` says
 * that mcprig added the key, perhaps on a teammate's machine.
 */
export function switchOn(context: Context, entry: Switchable, switches: Switch[], byManifest = false): DirectClaim[] {
  return onClaims(context, entry, switches, byManifest).map((claim) => ({ ...claim, turns: 'on' }));
}

function onClaims(context: Context, entry: Switchable, switches: Switch[], byManifest: boolean): DirectClaim[] {
  const { client, name, at, path, value, parked } = entry;
  const common = { name, clients: [client.id], place: at.place };
  const inEntry = (['enabled', 'disabled'] as const)
    .filter((key) => valueAt(value, [key]) === (key === 'disabled'))
    .map((key): DirectClaim => {
      const last = lastChange(context, { ...common, path: [...path, key] });
      const on = at.dialect.seed?.[key] ?? (last || byManifest ? last?.before : key === 'enabled');
      return { ...common, kind: 'switch', path: [...path, key], value: on, reverses: last?.reverses };
    });
  const outside = switches.map((each): DirectClaim => {
    const claim = switchClaim(context, entry, each, undefined);
    const last = lastChange(context, claim);
    return { ...claim, value: last?.before, reverses: last?.reverses };
  });
  if (!parked) return [...inEntry, ...outside];
  const last = lastChange(context, { ...common, path });
  return [
    {
      ...common,
      kind: 'server',
      path: parked.order ? path : (last?.path ?? path),
      order: parked.order,
      spelling: parked.spelling,
      value,
      scaffold: client.scaffold,
      reverses: last?.reverses,
    },
    ...inEntry,
    ...outside,
    copyClaim(parked, undefined),
  ];
}

/** Gives an entry another value, or takes it out: in its file, or in its private copy while it is switched off. */
export function entryClaim({ host }: Context, entry: Switchable, value: Json | undefined): DirectClaim {
  const { client, name, at, path, parked } = entry;
  if (parked)
    return copyClaim(parked, value === undefined ? undefined : copyText(host, withParkedValue(parked, value)));
  return { kind: 'server', name, clients: [client.id], place: at.place, path, value, scaffold: client.scaffold };
}

/** Marks a claim so that its planned entry is probed. If the probe fails, the change with id `change` is dropped. */
export function withProbe(
  claim: DirectClaim,
  { at, scope, project }: Pick<Entry, 'at' | 'scope' | 'project'>,
  change: string,
): DirectClaim {
  return claim.kind === 'server' ? { ...claim, probe: { change, dialect: at.dialect, scope, project } } : claim;
}

/** A claim that probes an entry without changing it. */
export function probeClaim(context: Context, entry: Switchable, change: string): DirectClaim {
  return withProbe(
    { ...entryClaim(context, { ...entry, parked: undefined }, entry.value), keeps: true },
    entry,
    change,
  );
}

export function copyClaim({ name, clients, copy }: Parked, text: string | undefined): DirectClaim {
  return {
    kind: 'copy',
    name,
    clients,
    place: { file: copy, format: 'whole', secret: true },
    path: ['text'],
    value: text,
  };
}

export function switchClaim(
  context: Context,
  entry: Placed,
  { file, path }: Switch,
  value: Json | undefined,
): DirectClaim {
  const { client, name } = entry;
  const own = serverFile(context, client, { scope: 'user' })?.place;
  const place: ConfigFile = own?.file === file ? own : { file, format: 'json' };
  return { kind: 'switch', name, clients: [client.id], place, path, value };
}

/** The names in an entry's list, with those that are switched off back in their places. */
function listOrder(context: Context, { at, siblings = [] }: Switchable): string[] {
  return [...parkedEntries(context).values()]
    .filter(({ place, name }) => place.file === at.place.file && !siblings.includes(name))
    .reduce((names, { name, order = [] }) => names.toSpliced(positionAmong(names, name, order), 0, name), siblings);
}

/** The value before mcprig last switched this off, if a journal still has it. `path` includes its list position. */
function lastChange(
  context: Context,
  { place, path }: Pick<DirectClaim, 'place' | 'path'>,
): Pick<Step, 'before' | 'path' | 'reverses'> | undefined {
  for (const { id } of context.state.history.toReversed()) {
    const found = loadJournal(context, id)?.steps.findLast(
      ({ step }) => writes(step) && step.place.file === place.file && equal(step.path, path),
    );
    if (!found) continue;
    const wasOn = found.step.kind === 'server' ? found.step.action === 'remove' : isOffValue(path, found.step.after);
    const { before, edits } = found.step;
    return wasOn ? { before, path: edits[0]?.path ?? path, reverses: { run: id, patches: found.patches } } : undefined;
  }
  return undefined;
}

function isOffValue(path: Path, value: Json | undefined): boolean {
  if (typeof value === 'boolean') return value === (path.at(-1) === 'disabled');
  return value !== undefined && valueAt(value, ['enabled']) !== true;
}

const loadJournal = memoize(({ host, state }: Context, id: string) => tryReadJournal(host, state, id));
