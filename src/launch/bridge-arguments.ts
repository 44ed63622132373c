import util from 'node:util';
import { fillReferences, hasReference, mark, type Reference } from '../clients/references.ts';
import { guessTransport, type Login, mapTexts, type RemoteLaunch } from '../clients/spec.ts';
import { compact, isEmpty } from '../formats/value.ts';
import { attempt, type Failure, usageFailure } from '../host/failure.ts';
import { embeddedSecrets, looksSecret } from '../secrets/recognise.ts';
/** What `mcprig bridge` is asked to do. */
export interface BridgeSpec {
  /** The server's name, for messages. */
  name?: string;
  /** Its references are filled in at each start: from the secret files, else from the environment. */
  remote: RemoteLaunch;
  secrets: string[];
  login?: Login;
  /** Credentials may go over plain HTTP. */
  allowHttp?: boolean;
  /** It only prints the headers, for a client that connects by itself. */
  printsHeaders?: boolean;
}

const USAGE = "Usage: mcprig bridge [--secrets ID] [--header 'NAME: VALUE'] [--transport sse] URL";

/** The arguments for mcprig, from `bridge` on. A variable is written as `{{NAME}}`, which no client expands. */
export function bridgeArguments({ name, remote, secrets, login, allowHttp, printsHeaders }: BridgeSpec): string[] {
  const spelled = (text: string): string =>
    fillReferences(text, (each) => `{{${each.name}${each.fallback === undefined ? '' : `:-${each.fallback}`}}}`);
  const option = (flag: string, value: string | number | undefined): string[] =>
    value === undefined ? [] : String(value).startsWith('-') ? [`${flag}=${value}`] : [flag, String(value)];
  return [
    'bridge',
    ...(printsHeaders ? ['--print-headers'] : option('--name', name)),
    ...secrets.flatMap((id) => option('--secrets', id)),
    ...option('--transport', remote.transport === guessTransport(remote.url) ? undefined : remote.transport),
    ...Object.entries(remote.headers).flatMap(([header, text]) => option('--header', `${header}: ${spelled(text)}`)),
    ...option('--client-id', login?.clientId),
    ...(login?.scopes ?? []).flatMap((scope) => option('--oauth-scope', scope)),
    ...option('--callback-port', login?.callbackPort),
    ...(allowHttp ? ['--allow-http'] : []),
    spelled(remote.url),
  ];
}

/** Reads the arguments after `bridge`. */
export function parseBridge(args: string[]): BridgeSpec {
  const [one, many, flag] = [{ type: 'string' }, { type: 'string', multiple: true }, { type: 'boolean' }] as const;
  const options = {
    name: one,
    secrets: many,
    transport: one,
    header: many,
    'allow-http': flag,
    'print-headers': flag,
    'client-id': one,
    'oauth-scope': many,
    'callback-port': one,
  };
  const parsed = attempt(() => util.parseArgs({ args, options, allowPositionals: true }));
  const [address, extra] = parsed?.positionals ?? [];
  if (!parsed || address === undefined || extra !== undefined)
    throw usageFailure('mcprig bridge takes one URL, and only the options that its --help lists.', USAGE);
  const { values } = parsed;
  const marked = (text: string): string =>
    text.replaceAll(/\{\{(\w+)(?::-([^}]{0,4096}))?\}\}/g, (_, name, fallback) =>
      mark({ kind: 'env', name, fallback }),
    );
  const headers = (values.header ?? []).map((text) => {
    const [, header, value = ''] = /^([^=:\s]+)(?:=|: *)(.*)$/s.exec(text) ?? [];
    if (header === undefined) throw usageFailure("--header takes 'NAME: VALUE'.", USAGE);
    return [header, marked(value)];
  });
  const { transport = guessTransport(address) } = values;
  if (transport !== 'http' && transport !== 'sse') throw usageFailure('--transport takes http or sse.', USAGE);
  const port = values['callback-port'];
  const login = compact({
    clientId: values['client-id'],
    scopes: values['oauth-scope'],
    callbackPort: port && Number(port),
  });
  return {
    name: values.name,
    remote: { transport, url: marked(address), headers: Object.fromEntries(headers) },
    secrets: values.secrets ?? [],
    login: isEmpty(login) ? undefined : login,
    allowHttp: values['allow-http'],
    printsHeaders: values['print-headers'],
  };
}

/** Fills in the references in the URL and headers. Values in the URL's query or userinfo are percent-encoded. */
export function filledRemote(remote: RemoteLaunch, valueFor: (reference: Reference) => string): RemoteLaunch {
  const [, before = '', login = '', place = '', query = ''] =
    /^(\w+:\/\/)?([^/?]*@)?([^?]*)(.*)$/s.exec(remote.url) ?? [];
  const encoded = (text: string): string => fillReferences(text, (each) => encodeURIComponent(valueFor(each)));
  return {
    ...mapTexts(remote, (text) => fillReferences(text, valueFor)),
    url: before + encoded(login) + fillReferences(place, valueFor) + encoded(query),
  };
}

/** Whether the address or the headers hold something that others must not read. */
export function hasCredentials({ url, headers }: RemoteLaunch): boolean {
  return (
    hasReference(url) ||
    /^\w+:\/\/[^/?#]*@/.test(url) ||
    embeddedSecrets(url).length > 0 ||
    Object.entries(headers).some(([name, text]) => hasReference(text) || looksSecret(name, text))
  );
}

export function plainHttpFailure(name: string, fix: string): Failure {
  const message = `The credentials of ${name} would go over plain HTTP, where anyone on the way can read them.`;
  return usageFailure(message, `Use https. ${fix}`, 'plain-http');
}
