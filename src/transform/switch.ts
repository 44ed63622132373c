import type { Switch } from '../clients/client.ts';
import { readEntry } from '../clients/read-entry.ts';
import { quotePosix } from '../formats/shell.ts';
import { equal, valueAt } from '../formats/value.ts';
import type { Code } from '../host/codes.ts';
import { type Diagnostic, note, toDiagnostic } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { tilde, within } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { findAllowedForm } from '../inventory/policy.ts';
import type { Entry } from '../inventory/scan.ts';
import { appliesEverywhere, listSwitches } from '../inventory/switches.ts';
import { excludeLine } from '../kinds/exclude.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { rewriteEntry } from '../kinds/server-entry.ts';
import { entryClaim, probeClaim, switchClaim, switchOff, switchOn, withProbe } from '../kinds/switch.ts';
import { LOCAL_FILE } from '../sources/overrides.ts';
import type { Setup } from '../store/state.ts';

/** Switches an entry off. `tracked` are the files that git tracks. */
export function disableEntry(context: Context, entry: Entry, tracked: Set<string>): (DirectClaim | Diagnostic)[] {
  const { name, client, at, value, parked, switches = [] } = entry;
  const { switchKey } = at.dialect;
  // A client ignores `"disabled": true` unless that is its own key.
  const isOff =
    parked ??
    switches.find((each) => appliesEverywhere(each, entry)) ??
    (switchKey && valueAt(value, [switchKey]) === (switchKey === 'disabled'));
  if (isOff) return [note('info', 'switched-off', `${name} is off already.`, client.id)];
  const claims = switchOff(context, entry);
  const made: (DirectClaim | Diagnostic)[] = [...claims];
  const isInEntrysFile = claims.some(({ place }) => place.file === at.place.file);
  if (entry.scope !== 'user' && !switchKey && listSwitches(context, entry)[0]?.reach === 'user')
    made.push(note('warn', 'switched-off', `This disables any server "${name}" in every project.`, client.id));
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
  if (setup && (receipt?.off || setup.idle?.includes(name)))
    return [toDiagnostic(disabledInManifest(context, setup, name), { setup: change, client: client.id })];
  const allowed =
    entry.scope === 'project'
      ? undefined
      : findAllowedForm(context, { ...entry, spec: readEntry(entry.at.dialect, entry.value) });
  const value = (allowed && rewriteEntry(entry, name, allowed).value) ?? entry.value;
  const claims = switchOn(context, { ...entry, value }, switches).map((claim) => withProbe(claim, entry, change));
  if (parked) return claims;
  return allowed
    ? [withProbe(entryClaim(context, entry, value), entry, change), ...claims]
    : [...claims, probeClaim(context, entry, change)];
}

/** Switches a user-scope server on or off in the current project alone, in the clients that have a switch for that. */
export function switchInProject(
  context: Context,
  entry: Entry,
  enabled: boolean,
  tracked: Set<string>,
): (DirectClaim | Diagnostic)[] {
  const { name, client, switches = [] } = entry;
  const own = findProjectSwitch(context, entry);
  const isSet = switches.some(({ file, path }) => file === own?.file && equal(path, own.path));
  const skip = (code: Code, reason: string): Diagnostic[] => [note('skip', code, `${name}: ${reason}.`, client.id)];
  if (!own) return enabled ? [] : skip('unsupported', 'it has no switch for one project, so the server stays on');
  if (isSet !== enabled)
    return [
      note(
        'info',
        'already-done',
        `${name} is ${enabled ? 'not switched off' : 'off already'} in this project.`,
        client.id,
      ),
    ];
  if (enabled) return switchOn(context, { ...entry, value: null, parked: undefined }, [own]);
  if (tracked.has(own.file))
    return skip('tracked-file', `git tracks ${tilde(context.host, own.file)}, so the server stays on`);
  const isNew = within(context.project as string, own.file) !== undefined && !context.exists(own.file);
  const lines = isNew ? excludeLine(context.project as string, own.file) : [];
  return [
    { ...switchClaim(context, entry, own, own.value), turns: 'off' },
    ...lines.map((line) => ({ ...line, clients: [client.id] })),
  ];
}

export function findProjectSwitch(context: Context, entry: Entry): Switch | undefined {
  return listSwitches(context, entry).find(({ reach }) => reach === 'project');
}

/** For a server that `enable` may not switch on in its manifest. */
export function disabledInManifest({ host }: Context, setup: Setup, name: string): Failure {
  const isIdle = setup.idle?.includes(name);
  const where = isIdle ? LOCAL_FILE : tilde(host, setup.source ?? 'its manifest');
  const fix =
    setup.scope === 'project' && !isIdle
      ? `To switch it on for the whole team, run: mcprig enable ${quotePosix(name)} --scope project`
      : 'Take "disabled" out there, then run: mcprig setup';
  return new Failure('switched-off', `${name} is disabled in ${where}.`, fix);
}
