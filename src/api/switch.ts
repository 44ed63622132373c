import { valueAt } from '../formats/value.ts';
import { type Diagnostic, errorOf, note, type Staged, staged } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { switchOff, switchOn } from '../kinds/switch.ts';
import { LOCAL_FILE } from '../sources/overrides.ts';
import { entriesNamed, type ServerChange, targetOf } from './changes.ts';
import type { Operation } from './operation.ts';
import { changeOperation } from './setup.ts';

/** `enable` and `disable`, for anyone's entries. One is switched on only if it then starts. */
export async function switchOperation(context: Context, names: string[], on: boolean): Promise<Staged<Operation>> {
  const { value: entries, diagnostics } = await entriesNamed(context, names);
  const { value: changes, diagnostics: notes } = staged<ServerChange>(
    entries.flatMap((entry) => (on ? enabled(context, entry) : disabled(context, entry))),
  );
  const label = `${on ? 'enable' : 'disable'} ${names.join(' ')}`;
  return { value: changeOperation(context, label, changes), diagnostics: [...diagnostics, ...notes] };
}

function disabled(context: Context, entry: Entry): (ServerChange | Diagnostic)[] {
  const { name, client, at, value, parked, switches = [] } = entry;
  const { switchKey } = at.dialect;
  // A client ignores `"disabled": true` unless that is its own key.
  const isOff = parked ?? switches[0] ?? (switchKey && valueAt(value, [switchKey]) === (switchKey === 'disabled'));
  if (isOff) return [note('info', 'switched-off', `${name} is off already.`, client.id)];
  const claims = switchOff(context, entry);
  const shared = `This changes ${tilde(context.host, at.place.file)}, which the team shares. Commit that only if it is meant for all.`;
  const isShared = entry.scope === 'project' && claims.some(({ place }) => place.file === at.place.file);
  return [{ id: name, claims }, ...(isShared ? [note('warn', 'shared-file', shared, client.id)] : [])];
}

function enabled(context: Context, entry: Entry): (ServerChange | Diagnostic)[] {
  const { name, client, value, setup, receipt, switches = [] } = entry;
  if (!entry.spec?.disabled) return [note('info', 'already-done', `${name} is on already.`, client.id)];
  if (setup && (receipt?.off || setup.idle?.includes(name))) {
    const where = setup.source
      ? `${tilde(context.host, setup.source)}, or in the ${LOCAL_FILE} beside it`
      : 'its set-up';
    const failure = new Failure(
      'switched-off',
      `${name} is disabled in ${where}.`,
      'Take "disabled" out there, then run: mcprig setup',
    );
    return [errorOf(failure, { setup: name, client: client.id })];
  }
  return [{ id: name, claims: switchOn(context, entry, switches), targets: targetOf(entry, value) }];
}
