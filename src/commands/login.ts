import type { LoginRequest } from '../bridge/login.ts';
import type { RemoteLaunch } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import { unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import type { Entry } from '../inventory/scan.ts';
import { entriesNamed } from '../inventory/select.ts';
import { type Expanded, expandEntry, secretsReader } from '../launch/as-client.ts';
import { plainHttpFailure } from '../launch/bridge-arguments.ts';
import { type Delivery, readDelivery } from '../launch/remote.ts';
import type { Effect, Operation } from '../pipeline/operation.ts';
import { secretFiles } from '../secrets/file.ts';
import type { FoundLogin, StoredLogin } from '../secrets/login.ts';
import { findLogin, makeLoginKey } from '../secrets/login.ts';
import { redact } from '../secrets/redact.ts';
import { serverIn } from '../store/setups.ts';
import { routeServer } from '../transform/servers.ts';
import { secretFilesNamed } from './secret-list.ts';

const LOGIN_SECONDS = 300;

export interface LoginChoices extends Pick<LoginRequest, 'settings' | 'visit' | 'isClientCredentials'> {
  /** Asks for a registered client's secret. */
  readSecret?: () => Promise<string>;
  /** Called when the login ends and needs no more input from the user. */
  onEnd: () => void;
}

/** Logs in once, and moves the server's entries to the bridge, which uses that login. */
export async function loginOperation(
  context: Context,
  name: string,
  { settings: given, readSecret, onEnd, ...how }: LoginChoices,
): Promise<Operation> {
  const { host, options } = context;
  const { value: entries, diagnostics } = await remoteEntries(context, name);
  const entry = entries.find((each) => !each.inProject || each.receipt) ?? (entries[0] as Entry);
  const { remote, allowHttp } = readDelivery(entry.spec) as Delivery;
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
  if (!isPrivateChannel(launch.url) && !allowHttp && !may(context, 'plain-http-if-new'))
    throw plainHttpFailure(name, 'Or, if that network is safe, add --allow-http.');
  const settings = entries
    .map(({ spec, setup }) => readDelivery(spec)?.login ?? serverIn(setup?.manifest, name)?.login)
    .find(Boolean);
  const names = unique(entries.map((each) => each.name)) as LoginRequest['names'];
  const endpoint = { ...launch, loginKey: makeLoginKey({ remote, name: entry.name }) };

  const login: Effect = {
    stage: 'after-consent',
    preview: [`# logs in to ${redact(endpoint.loginKey.url)}, and keeps the tokens in a private file`],
    async perform() {
      const { logIn } = await import('../bridge/login.ts');
      try {
        await logIn(host, {
          ...how,
          names,
          endpoint,
          settings: { ...settings, ...given },
          clientSecret: await readSecret?.(),
          assumesPkce: may(context, 'assume-pkce'),
          seconds: options.seconds ?? LOGIN_SECONDS,
        });
      } finally {
        onEnd();
      }
      return { value: `Logged in to ${name}.`, diagnostics: [] };
    },
  };
  const { value: desired, diagnostics: notes } = await routeServer(context, entries, { via: 'bridge' });
  return { label: `login ${name}`, desired, effects: [login], notes: [...diagnostics, ...notes] };
}

/** Revokes a login where its server allows that, and deletes it. The entries stay on the bridge. */
export async function logoutOperation(context: Context, name: string): Promise<Operation> {
  const { host } = context;
  const { files, entries } = await secretFilesNamed(context, name);
  // An entry that no longer uses the bridge may still have a login.
  const own = entries.flatMap(({ spec, name: each }) => {
    const remote = readDelivery(spec)?.remote;
    return (remote && findLogin(host, makeLoginKey({ remote, name: each }))?.file) ?? [];
  });
  const loggedIn = loginsIn(host, unique([...own, ...files]));
  if (loggedIn.length === 0) await entriesNamed(context, [name]);
  const operation = { label: `logout ${name}`, desired: {} };
  if (loggedIn.length === 0)
    return {
      ...operation,
      closingNotes: [
        note('info', 'already-done', `mcprig has no login for ${name}. To end a client's login, use that client.`),
      ],
    };
  const logout: Effect = {
    stage: 'after-commit',
    preview: loggedIn.map(({ stored }) => `# revokes and deletes the login to ${redact(stored.login.url)}`),
    perform: async () => ({
      value: `Logged out of ${name}.`,
      diagnostics: await endLogins(host, name, loggedIn, entries),
    }),
  };
  return { ...operation, effects: [logout], isConsented: true };
}

/** The logins among these secret files. */
export function loginsIn(host: Host, files: string[]): FoundLogin[] {
  return [...secretFiles(host)].flatMap(([file, stored]) =>
    files.includes(file) && 'login' in stored ? [{ file, stored: stored as StoredLogin }] : [],
  );
}

/** Revokes a server's logins where their providers allow that, and deletes them. */
export async function endLogins(
  host: Host,
  name: string,
  logins: FoundLogin[],
  entries: Entry[],
): Promise<Diagnostic[]> {
  if (logins.length === 0) return [];
  const { logOut } = await import('../bridge/logout.ts');
  const names = [name, ...entries.flatMap((entry) => [entry.name, readDelivery(entry.spec)?.name ?? entry.name])];
  const revoked = await Promise.all(logins.map((login) => logOut(host, login, names)));
  const message = `${name}'s login server did not confirm that the tokens are revoked. End the session in its own settings too.`;
  return revoked.every(Boolean) ? [] : [note('warn', 'not-revoked', message)];
}

/** The entries of a remote server. They must all have the same URL. */
async function remoteEntries(context: Context, name: string): Promise<Staged<Entry[]>> {
  const found = await entriesNamed(context, [name]);
  const entries = found.value.filter(({ spec }) => readDelivery(spec));
  if (entries.length === 0)
    throw usageFailure(
      `"${name}" is not a remote server.`,
      `If it goes through mcp-remote, first run: mcprig doctor ${quotePosix(name)} --fix`,
      'unsupported',
    );
  const urls = unique(entries.map(({ spec }) => readDelivery(spec)?.remote.url));
  if (urls.length > 1)
    throw usageFailure(
      `"${name}" has different URLs in different clients.`,
      'Choose with --client or --scope.',
      'conflict',
    );
  return { ...found, value: entries };
}
