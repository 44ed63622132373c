import { inTheClear } from '../bridge/arguments.ts';
import { showText } from '../clients/references.ts';
import type { RemoteLaunch } from '../clients/spec.ts';
import { unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { entriesNamed } from '../inventory/select.ts';
import { type Expanded, expandEntry, secretsReader } from '../launch/as-client.ts';
import { type Delivery, deliveryOf } from '../launch/remote.ts';
import type { Operation, Preparation } from '../pipeline/operation.ts';
import { emptyPlan, type Plan } from '../plan/plan.ts';
import { secretFiles } from '../secrets/file.ts';
import type { StoredLogin } from '../secrets/login.ts';
import { readLogin } from '../secrets/login.ts';
import { redact } from '../secrets/redact.ts';
import { serverIn } from '../store/setups.ts';
import { remoteEntries, rerouteOperation } from './reroute.ts';
import { secretFilesNamed } from './secret-list.ts';

const LOGIN_SECONDS = 300;

/** Logs in once, and moves the server's entries to the bridge, which uses that login. `visit` takes the user to an address. */
export async function loginOperation(
  context: Context,
  name: string,
  visit: (address: string) => void,
): Promise<Staged<Preparation>> {
  const { host, options } = context;
  const { value: entries, diagnostics } = await remoteEntries(context, name);
  const entry = entries.find((each) => !each.inProject || each.receipt) ?? (entries[0] as Entry);
  const { remote, allowHttp } = deliveryOf(entry.spec) as Delivery;
  const { launch, unset } = expandEntry(
    host,
    entry,
    host.env,
    secretsReader(host, entry, options.mode === 'apply' ? new Map() : undefined),
  ) as Expanded<RemoteLaunch>;
  const lacking = unset.find((key) => remote.url.includes(key));
  if (lacking)
    throw new Failure(
      'unset-variable',
      `The URL of ${name} needs ${lacking}, which this shell does not have.`,
      'Export it.',
    );
  if (!isPrivateChannel(launch.url) && !allowHttp && !options.force)
    throw inTheClear(name, 'Or, if that network is safe, add --force.');
  const settings = entries
    .map(({ spec, setup }) => deliveryOf(spec)?.login ?? serverIn(setup?.manifest, name)?.login)
    .find(Boolean);
  const endpoint = { ...launch, loginUrl: showText(remote.url) };

  const { detect, resolve } = rerouteOperation(context, entries, `login ${name}`, { via: 'bridge' });
  const withLoginFirst = (operation: Operation): Operation => ({
    ...operation,
    preface: [
      ...(operation.preface ?? []),
      `# logs in to ${redact(endpoint.loginUrl)}, and keeps the tokens in a private file`,
    ],
    async afterConsent() {
      const { logIn } = await import('../bridge/login.ts');
      await logIn(host, { name, endpoint, settings, seconds: options.seconds ?? LOGIN_SECONDS, visit });
      return `Logged in to ${name}.`;
    },
  });
  const preparation: Preparation = {
    detect,
    resolve: (detected, ask) => resolve(detected, ask).then((made) => ({ ...made, value: withLoginFirst(made.value) })),
  };
  return { value: preparation, diagnostics };
}

/** Revokes a login where its server allows that, and deletes it. The entries stay on the bridge. */
export async function logoutOperation(context: Context, name: string): Promise<Operation> {
  const { host } = context;
  const { files, entries } = await secretFilesNamed(context, name);
  const stored = secretFiles(host);
  // An entry that no longer uses the bridge may still have a login.
  const urls = entries.flatMap(({ spec }) => deliveryOf(spec)?.remote.url ?? []).map(showText);
  const loggedIn = unique([
    ...urls.filter((url) => readLogin(host, url)),
    ...files.flatMap((file) => (stored.get(file) as Partial<StoredLogin> | undefined)?.login?.url ?? []),
  ]);
  if (loggedIn.length === 0) await entriesNamed(context, [name]);
  const plan = async (): Promise<Plan> => emptyPlan(`logout ${name}`);
  if (loggedIn.length === 0)
    return {
      plan,
      nextSteps: async () => [
        note('info', 'already-done', `mcprig has no login for ${name}. A client's own is ended in that client.`),
      ],
    };
  const perform = async (): Promise<Staged<string>> => ({
    value: `Logged out of ${name}.`,
    diagnostics: await endLogins(host, name, loggedIn),
  });
  return {
    plan,
    isConsented: true,
    afterCommit: { lines: loggedIn.map((url) => `# revokes and deletes the login to ${redact(url)}`), perform },
  };
}

/** Revokes the logins to these URLs where their servers allow that, and deletes them. */
export async function endLogins(host: Host, name: string, urls: string[]): Promise<Diagnostic[]> {
  if (urls.length === 0) return [];
  const { logOut } = await import('../bridge/login.ts');
  const revoked = await Promise.all(urls.map((url) => logOut(host, url)));
  const message = `${name}'s login server did not confirm that the tokens are revoked. End the session in its own settings too.`;
  return revoked.every(Boolean) ? [] : [note('warn', 'not-revoked', message)];
}
