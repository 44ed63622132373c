import { quotePosix } from '../formats/shell.ts';
import { valueAt } from '../formats/value.ts';
import { type Diagnostic, note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { trackedFiles } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { entriesNamed } from '../inventory/select.ts';
import { switchesOf } from '../inventory/switches.ts';
import { switchOff, switchOn } from '../kinds/switch.ts';
import { probeTargetFor, type ServerChange } from '../pipeline/changes.ts';
import type { Operation } from '../pipeline/operation.ts';
import { LOCAL_FILE } from '../sources/overrides.ts';
import { changeOperation } from './setup.ts';

/** `enable` and `disable`, for anyone's entries. One is switched on only if it then starts. */
export async function switchOperation(context: Context, names: string[], on: boolean): Promise<Staged<Operation>> {
  const { value: entries, diagnostics } = await entriesNamed(context, names);
  const inProject = entries.filter(({ scope }) => scope === 'project').map(({ at }) => at.place.file);
  const tracked = await trackedFiles(context.host, context.project ?? '', on ? [] : inProject);
  const { value: changes, diagnostics: notes } = staged<ServerChange>(
    entries.flatMap((entry) => (on ? enabled(context, entry) : disabled(context, entry, tracked))),
  );
  const label = `${on ? 'enable' : 'disable'} ${names.join(' ')}`;
  return { value: changeOperation(context, label, changes), diagnostics: [...diagnostics, ...notes] };
}

function disabled(context: Context, entry: Entry, tracked: Set<string>): (ServerChange | Diagnostic)[] {
  const { name, client, at, value, parked, switches = [] } = entry;
  const { switchKey } = at.dialect;
  // A client ignores `"disabled": true` unless that is its own key.
  const isOff = parked ?? switches[0] ?? (switchKey && valueAt(value, [switchKey]) === (switchKey === 'disabled'));
  if (isOff) return [note('info', 'switched-off', `${name} is off already.`, client.id)];
  const claims = switchOff(context, entry);
  const made: (ServerChange | Diagnostic)[] = [{ id: name, claims }];
  const isInEntrysFile = claims.some(({ place }) => place.file === at.place.file);
  if (claims.some(({ kind }) => kind === 'copy')) {
    const message = 'It has no switch for this, so the entry is taken out and kept until: mcprig enable';
    made.push(note('info', 'switched-off', `${message} ${quotePosix(name)}`, client.id));
  } else if (entry.scope !== 'user' && !switchKey && switchesOf(context, entry)[0]?.reach === 'user')
    made.push(note('warn', 'switched-off', `Its switch holds for a server "${name}" in every project.`, client.id));
  if (tracked.has(at.place.file) && isInEntrysFile) {
    const message = `This changes ${tilde(context.host, at.place.file)}, which the team shares. Commit that only if it is meant for all.`;
    made.push(note('warn', 'shared-file', message, client.id));
  }
  return made;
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
    return [toDiagnostic(failure, { setup: name, client: client.id })];
  }
  return [{ id: name, claims: switchOn(context, entry, switches), targets: probeTargetFor(entry, value) }];
}
