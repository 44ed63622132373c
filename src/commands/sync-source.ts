import type { Client } from '../clients/client.ts';
import { mark, promptVariable, referencesIn } from '../clients/references.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { firstSettings, listLaunchTexts } from '../clients/spec.ts';
import { uncarriedKeys } from '../clients/uncarried.ts';
import { quotePosix } from '../formats/shell.ts';
import { contains, unique, valueAt } from '../formats/value.ts';
import { type Diagnostic, difference, note } from '../host/diagnostic.ts';
import { variable } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { type Context, createContext } from '../inventory/context.ts';
import { conflictText, groupByFingerprint } from '../inventory/fingerprint.ts';
import type { Entry } from '../inventory/scan.ts';
import { isOff, isRepositoryEntry } from '../inventory/scan.ts';
import { addedKeys, clientKeys } from '../kinds/merge.ts';
import { readDelivery } from '../launch/remote.ts';
import { findDrift } from '../plan/drift.ts';
import type { Ask } from '../resolve/setup-request.ts';
import { writes } from '../store/step.ts';
import { launchText } from './show.ts';

/** `--client` chooses where copies go, and any client may be their source. */
export const withAllClients: (context: Context) => Context = memoize(({ host, options, state }: Context) =>
  createContext(host, { ...options, clients: [], skipClients: [], scope: undefined }, state),
);

/** The entry to copy from; or why this name is left alone. */
export async function chooseSource(
  context: Context,
  entries: Entry[],
  from: Client | undefined,
  choose?: Ask['choose'],
): Promise<Entry | Diagnostic | undefined> {
  const { name } = entries[0] as Entry;
  const on = entries.filter((entry) => entry.spec && !isOff(entry));
  const isInScope = (entry: Entry): boolean =>
    entry.scope !== 'project' && !isRepositoryEntry(entry) && (context.options.scope ?? entry.scope) === entry.scope;
  const candidates = on.filter(isInScope);
  if (on.length === 0)
    return entries.some(({ spec }) => spec)
      ? note('info', 'switched-off', `${name} is switched off, so it is not copied.`)
      : note('info', 'not-copied', `${name} has neither a command nor a URL, so it is not copied.`);
  if (candidates.length === 0)
    return context.options.scope
      ? undefined
      : note(
          'info',
          'not-copied',
          `${name} is in the project's own files only. To give it to more clients, see: mcprig init --help`,
        );

  const meanings = groupByFingerprint(context, on);
  // A manifest may want its server to differ by client.
  const isAsSetUp = await areAsSetUp(context, on);
  const named = candidates.find(({ client }) => client === from);
  if (meanings.length === 1 || isAsSetUp)
    return named && !isAsSetUp ? withSettingsFrom(named, on) : pickSourceEntry(candidates, on);
  const choices = meanings.flatMap((each) =>
    each.entries.some(isInScope) ? [pickSourceEntry(each.entries.filter(isInScope), each.entries)] : [],
  );
  const labels = choices.map((entry) => `${entry.client.name}'s: ${launchText(context, entry)}`);
  const chosen =
    named ??
    (choose &&
      choices[await choose(`${conflictText(name, meanings)} Which is right?`, [...labels, 'Leave them as they are'])]);
  if (chosen) return chosen;
  // No client is suggested: a pasted command could turn a staging entry into a production one.
  const fix = `See \`mcprig show ${quotePosix(name)}\`, then run: mcprig sync ${quotePosix(name)} --from CLIENT`;
  return difference('conflict', `${conflictText(name, meanings)} It is left as it is. ${fix}`);
}

/** Picks the entry to copy. Prefers user scope, then one with vital client-only settings, then a managed one. */
function pickSourceEntry(candidates: Entry[], same: Entry[]): Entry {
  const rank = ({ scope, setup, at, value }: Entry): number =>
    (scope === 'user' ? 0 : 4) + (uncarriedKeys(at.dialect, value).vital.length > 0 ? 0 : 2) + (setup ? 0 : 1);
  return withSettingsFrom(candidates.toSorted((a, b) => rank(a) - rank(b))[0] as Entry, same);
}

function withSettingsFrom(entry: Entry, same: Entry[]): Entry {
  return {
    ...entry,
    spec: { ...(entry.spec as ServerSpec), ...firstSettings([entry, ...same].map(({ spec }) => spec)) },
  };
}

/** Whether one setup owns all these entries, and nobody has changed them or added to them. */
export async function areAsSetUp(context: Context, entries: Entry[]): Promise<boolean> {
  const { setup } = entries[0] as Entry;
  if (!setup || entries.some((entry) => entry.setup !== setup)) return false;
  const drifts = await findDrift(withAllClients(context));
  return entries.every(({ key, value, receipt, spec, name }) => {
    const step = drifts.get(key)?.step;
    const denied = valueAt(setup.manifest.denyTools, [name]) ?? [];
    const isUnchanged = step && !writes(step) && addedKeys(value, receipt?.value ?? null, clientKeys).length === 0;
    return (
      isUnchanged &&
      contains(denied, spec?.denyTools ?? []) &&
      (!spec?.onlyTools || valueAt(setup.manifest.onlyTools, [name]))
    );
  });
}

/**
 * Collects answers to an entry's prompts, such as VS Code's `${input:token}`, keyed by the variable that a copy uses.
 * Other clients cannot prompt, so mcprig asks once. If an answer is missing, returns a message on how to supply it.
 */
export async function answerPrompts(
  { host, options }: Context,
  { name, spec }: Entry,
  ask?: Ask,
): Promise<Record<string, string> | string> {
  const launch = readDelivery(spec)?.remote ?? (spec as ServerSpec).launch;
  const ids = unique(
    listLaunchTexts(launch)
      .flatMap(referencesIn)
      .flatMap(({ kind, name: id }) => (kind === 'input' ? [id] : [])),
  );
  const answers: Record<string, string> = {};
  for (const id of ids) {
    const key = promptVariable(id);
    const filled = Object.entries(launch.transport === 'stdio' ? launch.env : {}).find(
      ([, text]) => text === mark({ kind: 'input', name: id }),
    )?.[0];
    const granted = [key, id, filled].find((each) => each && options.secrets?.includes(each));
    const answer =
      (valueAt(options.inputs, [id]) as string | undefined) ??
      (granted && variable(host, granted)) ??
      (await ask?.input(id, { secret: true }, name));
    if (!answer)
      return `It asks for "${id}". Run the command in a terminal, or export ${filled ?? key} and add --secret ${filled ?? key}.`;
    answers[key] = answer;
  }
  return answers;
}
