import { quotePosix } from '../formats/shell.ts';
import { valueAt } from '../formats/value.ts';
import { type Diagnostic, note, toDiagnostic } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { listSwitches } from '../inventory/switches.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { probeClaim, switchOff, switchOn, withProbe } from '../kinds/switch.ts';
import { LOCAL_FILE } from '../sources/overrides.ts';

/** Switches an entry off. `tracked` are the files that git tracks. */
export function disableEntry(context: Context, entry: Entry, tracked: Set<string>): (DirectClaim | Diagnostic)[] {
  const { name, client, at, value, parked, switches = [] } = entry;
  const { switchKey } = at.dialect;
  // A client ignores `"disabled": true` unless that is its own key.
  const isOff = parked ?? switches[0] ?? (switchKey && valueAt(value, [switchKey]) === (switchKey === 'disabled'));
  if (isOff) return [note('info', 'switched-off', `${name} is off already.`, client.id)];
  const claims = switchOff(context, entry);
  const made: (DirectClaim | Diagnostic)[] = [...claims];
  const isInEntrysFile = claims.some(({ place }) => place.file === at.place.file);
  if (claims.some(({ kind }) => kind === 'copy')) {
    const message = 'It has no switch for this, so the entry is taken out and kept until: mcprig enable';
    made.push(note('info', 'switched-off', `${message} ${quotePosix(name)}`, client.id));
  } else if (entry.scope !== 'user' && !switchKey && listSwitches(context, entry)[0]?.reach === 'user')
    made.push(note('warn', 'switched-off', `Its switch holds for a server "${name}" in every project.`, client.id));
  if (tracked.has(at.place.file) && isInEntrysFile) {
    const message = `This changes ${tilde(context.host, at.place.file)}, which the team shares. Commit that only if it is meant for all.`;
    made.push(note('warn', 'shared-file', message, client.id));
  }
  return made;
}

/** Switches an entry on, if it then starts. */
export function enableEntry(context: Context, entry: Entry, change: string): (DirectClaim | Diagnostic)[] {
  const { name, client, parked, setup, receipt, switches = [] } = entry;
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
    return [toDiagnostic(failure, { setup: change, client: client.id })];
  }
  const claims = switchOn(context, entry, switches).map((claim) => withProbe(claim, entry, change));
  return parked ? claims : [...claims, probeClaim(context, entry, change)];
}
