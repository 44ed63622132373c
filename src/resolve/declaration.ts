import type { Json, JsonMap } from '../formats/value.ts';
import { compact, isEmpty, mapValues, valueAt } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { absolutePath } from '../host/host.ts';
import { isPath } from '../launch/resolve.ts';
import { findInput, inputsIn, referenceTo, withoutInputs } from '../manifest/inputs.ts';
import { serverPart } from '../manifest/parts.ts';
import type { Input, Manifest, Server } from '../manifest/schema.ts';
import { asLiteral, createPathReplacer, expandFor, withOneScheme } from '../manifest/variables.ts';
import { secretNames } from '../secrets/literals.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { looksSecret } from '../secrets/recognise.ts';
import { redact } from '../secrets/redact.ts';
import { gitAddressText, pinnedAddress } from '../sources/git/address.ts';
import { isMachineFile } from '../sources/machine-file.ts';
import { withoutSecretArguments, withoutUrlSecrets } from '../sources/take-secrets.ts';
import { PACK_FILE, readPackRecord } from '../store/pack-record.ts';
import { findPackFolder, serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { isOwnScript } from './servers.ts';

// How a setup is written in a manifest that mcprig keeps up to date: portable, with its answers, and with secrets by name.

/** Whether a setup is one server that belongs in the machine's file. */
export function isMachineServer({ scope, project, configFile, source, manifest }: Setup): boolean {
  return scope === 'user' && !project && !configFile && !source && !manifest.name;
}

/** The manifest that would set this server up in the same way on another machine. */
export function declareServer(host: Host, setup: Setup, name: string): Manifest {
  const { manifest, project, folder, record, follows, named } = setup;
  const own = withoutInputs(serverIn(manifest, name) as Server, setup);
  const inputs: Record<string, Input> = {};
  const asSecret = (key: string): string => {
    inputs[key] = { ...findInput(manifest, key), secret: true };
    return referenceTo(key);
  };
  const filled = (text: string, quote: (answer: string) => string = asLiteral): string =>
    withOneScheme(
      text.replaceAll(/\$\{(?:input:[^}]{1,256}|manifestDir)\}/g, (reference) => {
        const key = reference.slice('${input:'.length, -1);
        // Another machine's shell may have the variable that this one lacks.
        if (findInput(manifest, key)?.fromEnv && valueAt(setup.answers, [key]) === undefined) return reference;
        const value = expandFor(host, setup, reference);
        return value === reference ? reference : quote(value);
      }),
    );
  const text = (template: string): string => createPathReplacer(host, project)(filled(template));
  const located = (template: string): string =>
    text(template).startsWith('${') ? text(template) : text(absolutePath(host, folder, filled(template)));
  const program = (each: string): string => (isPath(filled(each)) ? located(each) : text(each));
  const address = (url: string): string => {
    const [base = '', query] = url.split(/\?(.*)/s);
    return filled(base) + (query === undefined ? '' : `?${filled(query, encodeURIComponent)}`);
  };

  const { command, args, env, headers, url, cwd, envFile, login } = own;
  const words = args?.map((arg, at) => (isOwnScript(setup, own, at) ? located(arg) : text(arg)));
  const excluded = setup.excluded.flatMap(({ server, client }) => (server === name && client ? [client] : []));
  const server: Server = withoutEmptyValues({
    ...(own as JsonMap),
    command: typeof command === 'string' ? program(command) : command?.map(program),
    args: words && withoutSecretArguments(words, { server: name, settled: new Set(), plain: [] }, asSecret),
    env: env && mapValues(env, text),
    cwd: cwd && located(cwd),
    envFile: envFile && located(envFile),
    url: url && withoutUrlSecrets(address(url), { server: name, plain: [] }, asSecret),
    headers: headers && mapValues(headers, (each) => filled(each)),
    login: login && compact({ ...login, clientId: login.clientId && filled(login.clientId) }),
    via: valueAt(setup.via, [name]) ?? own.via,
    registry: record && !record.file ? { name: record.name, version: record.version, use: record.way } : undefined,
    when: follows ? own.when : { client: named.filter((id) => !excluded.includes(id)) },
    clients: { ...(own.clients as JsonMap), ...Object.fromEntries((follows ? excluded : []).map((id) => [id, false])) },
  });

  for (const key of inputsIn(manifest, server)) inputs[key] ??= findInput(manifest, key) as Input;
  for (const key of secretNames(server)) {
    const input = findInput(manifest, key);
    if (input || valueAt(setup.keys, [name, key]) === 'all') asSecret(key);
  }
  const values = Object.entries({ ...server.env, ...server.headers }).filter(([, value]) => !value.includes('${'));
  for (const [key] of values.filter(([each, value]) => looksSecret(each, value))) inputs[key] = { secret: false };
  const { inputs: _, ...tables } = serverPart(manifest, name);
  return {
    ...tables,
    mcpServers: { [name]: hasPlaceholderShape(server) ? { ...server, verbatim: true } : server },
    ...(!isEmpty(inputs as Json) && { inputs }),
  };
}

/** Whether a value of this server would be taken for a placeholder to ask about, unless marked `verbatim`. */
export function hasPlaceholderShape({ command = [], args = [], env, headers, url = '', cwd = '' }: Server): boolean {
  const texts = [
    ...Object.entries({ ...env, ...headers }),
    ...args.map((arg, at) => [args[at - 1]?.startsWith('--') ? args[at - 1] : '', arg]),
    ...[command, url, cwd].flat().map((text) => ['', text]),
  ];
  return texts.some(([name, text = '']) => isPlaceholder(text.replaceAll(/\$\{[^}]{0,256}\}/g, ''), name));
}

function withoutEmptyValues(server: Record<string, Json | undefined>): JsonMap {
  return Object.fromEntries(Object.entries(compact(server)).filter(([, value]) => !isEmpty(value)));
}

/** The source under which the machine's file includes a setup. Undefined for one that does not belong there. */
export function includedSource(host: Host, setup: Setup): string | undefined {
  const { scope, project, configFile, source } = setup;
  if (scope !== 'user' || project || configFile || !source || isMachineFile(host, source)) return undefined;
  if (setup.git) return gitAddressText(pinnedAddress(setup));
  const pack = findPackFolder(host, setup);
  const url = pack && readPackRecord(host, pack)?.url;
  if (hasCredentialInSource(host, setup)) return undefined;
  return pack ? url && `${url.replace(/\/+$/, '')}/${PACK_FILE}` : createPathReplacer(host, undefined)(source);
}

/** Whether a setup's source URL contains a credential. Such a URL cannot be saved, and is useless without it. */
export function hasCredentialInSource(host: Host, setup: Setup): boolean {
  const pack = findPackFolder(host, setup);
  const address = (pack ? readPackRecord(host, pack)?.url : setup.source) ?? '';
  return /^https?:/.test(address) && redact(address).includes('***');
}
