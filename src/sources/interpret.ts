import { programName, shellScriptAt } from '../formats/shell.ts';
import { compact, mapValues, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { inputReference, referenceTo } from '../manifest/inputs.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { type Literal, withoutLiterals } from '../secrets/literals.ts';
import { isPlaceholder, looksLikeExample } from '../secrets/placeholders.ts';
import { isSecretName, looksSecret } from '../secrets/recognise.ts';
import { redact } from '../secrets/redact.ts';
import { serverIn } from '../store/setups.ts';
import { withAllDeclared, withSecretInputs } from './declare-inputs.ts';
import type { Reading } from './pasted.ts';
import {
  type Declarations,
  declareInputForBlank,
  type Site,
  withOwnReferences,
  withoutPlaceholders,
} from './references.ts';
import { refuseSecretOverrides, withoutSecretArguments, withoutUrlSecrets } from './take-secrets.ts';

export interface Interpreted {
  manifest: Manifest;
  literals: Literal[];
  diagnostics: Diagnostic[];
}

/** A name with a version, such as `know-your-data==1.2.0`, is not a placeholder. */
const pinnedPackage = /^[\w@./-]+(?:\[[\w,-]+\])?(?:==|@|:)v?\d+(?:\.\d+){1,2}(?:[-+a-z][\w.-]*)?$/;

/** A manifest as it was written, with its placeholders and references as inputs, and its credentials taken out. */
export function interpret(written: Manifest, reading: Reading): Interpreted {
  const lists = Object.entries(written.mcpServers ?? {}).filter(([, { alternatives }]) => alternatives);
  if (lists.length === 0) return interpretServers(written, reading);
  const { manifest, ...told } = interpretServers(
    { ...written, mcpServers: mapValues(written.mcpServers ?? {}, ({ alternatives: _, ...server }) => server) },
    reading,
  );
  const read = lists.map(([name, { alternatives = [] }]) => ({
    name,
    all: alternatives.map((server) =>
      interpretServers({ inputs: written.inputs, mcpServers: { [name]: server } }, reading),
    ),
  }));
  const all = read.flatMap((each) => each.all);
  const servers = read.map(({ name, all: own }) => [
    name,
    { ...serverIn(manifest, name), alternatives: own.map((each) => serverIn(each.manifest, name)) },
  ]);
  // An input is a secret if it is one in any alternative.
  const inputs = [manifest, ...all.map((each) => each.manifest)]
    .flatMap((each) => Object.entries(each.inputs ?? {}))
    .toSorted(([, a], [, b]) => Number(a.secret === true) - Number(b.secret === true));
  return {
    manifest: {
      ...manifest,
      mcpServers: { ...manifest.mcpServers, ...Object.fromEntries(servers) },
      ...(inputs.length > 0 && { inputs: { ...manifest.inputs, ...Object.fromEntries(inputs) } }),
    },
    literals: uniqueBy(
      [told, ...all].flatMap(({ literals }) => literals),
      ({ server, name }) => `${server} ${name}`,
    ),
    diagnostics: uniqueBy(
      [told, ...all].flatMap(({ diagnostics }) => diagnostics),
      ({ message }) => message,
    ),
  };
}

function interpretServers(written: Manifest, reading: Reading): Interpreted {
  const inputs = new Map(Object.entries(written.inputs ?? {}));
  const examples = new Map<string, string>();
  const diagnostics: Diagnostic[] = [];
  const declare: Declarations = {
    isDeclared: (name) => inputs.has(name),
    tell: (code, message) => void diagnostics.push(note('info', code, message)),
    input(wanted, input, example) {
      let name = wanted;
      for (let count = 2; example && examples.has(name) && examples.get(name) !== example; count++)
        name = `${wanted}_${count}`;
      if (!inputs.has(name)) inputs.set(name, compact(input));
      if (example) examples.set(name, example);
      return referenceTo(name);
    },
  };
  const { earlier } = reading;
  const settledPlain = Object.entries(written.mcpServers ?? {}).flatMap(([name, { env = {} }]) =>
    Object.keys(env).filter((key) => serverIn(earlier, name)?.env?.[key] === env[key] && !env[key]?.includes('${')),
  );
  const declaredPlain = Object.entries({ ...earlier?.inputs, ...written.inputs }).flatMap(([name, { secret }]) =>
    secret === false ? [name] : [],
  );
  const plain = [...(reading.plain ?? []), ...declaredPlain, ...settledPlain];
  const literals: Literal[] = [];
  const servers = mapValues(written.mcpServers ?? {}, (server, name) => {
    const converted = convertServer(name, server, { ...reading, plain }, declare);
    literals.push(...converted.literals);
    return converted.server;
  });

  const declared = withAllDeclared({ ...written, ...(written.mcpServers && { mcpServers: servers }) }, inputs, {
    ...reading,
    plain,
  });
  const wasSecret = (server: string, key: string): boolean =>
    /token|secret|pass|key|auth|cred/i.test(key) && (serverIn(earlier, server)?.secrets?.includes(key) ?? false);
  const clean = withoutLiterals(withSecretInputs(declared), { plain, wasSecret });
  return { manifest: clean.manifest, literals: [...literals, ...clean.literals], diagnostics };
}

function convertServer(
  name: string,
  server: Server,
  reading: Reading,
  declare: Declarations,
): { server: Server; literals: Literal[] } {
  const { style, asWritten, plain = [] } = reading;
  const earlier = serverIn(reading.earlier, name);
  const settled = new Set(
    earlier
      ? [
          earlier.command ?? [],
          earlier.args ?? [],
          Object.values(earlier.env ?? {}),
          earlier.url ?? [],
          earlier.cwd ?? [],
        ].flat()
      : [],
  );
  const secrets = [...(server.secrets ?? [])];
  const hasCredential = [
    ...Object.keys({ ...server.env, ...server.headers }),
    ...(server.args ?? []).filter((arg) => arg.startsWith('--')),
  ].some(isSecretName);
  const convert = (text: string, site: Omit<Site, 'server'>): string => {
    // Whoever types `--env PASSWORD=password` means it.
    if (settled.has(text) || ((style === 'words' || server.verbatim) && /^[a-z]+$/.test(text))) return text;
    if (style === 'manifest' && site.kind === 'arg' && pinnedPackage.test(text)) return text;
    const place = { ...site, server: name };
    if (text === '' && site.name && style === 'snippet' && !asWritten) return declareInputForBlank(place, declare);
    const isExact = style === 'words' && (site.kind === 'arg' || site.name === 'command');
    const isSnippet = style === 'snippet' && !(reading.portable && /^~|HOME/.test(text));
    const referenced = withOwnReferences(text, place, declare, {
      isSnippet,
      isManifest: style === 'manifest',
      asWritten,
      secrets,
      plain,
    });
    // A placeholder is never a usable credential, so it becomes an input even when text is kept verbatim.
    const isCredential = isSecretName(site.name) || secrets.includes(site.name);
    if (server.verbatim && !isCredential) return referenced;
    if (asWritten && !isExact && !isCredential && isPlaceholder(referenced, site.name))
      declare.tell(
        'ambiguous',
        `${name}: ${text} looks like a placeholder. It is written as it is, because of --force.`,
      );
    if ((asWritten || isExact) && !isCredential) return referenced;
    const exampleHosts = style === 'snippet' ? { hasCredential } : undefined;
    const result = withoutPlaceholders(referenced, { ...place, exampleHosts }, declare);
    if (
      style === 'snippet' &&
      looksLikeExample(result.replaceAll(inputReference, ''), site.kind === 'env' && !isCredential)
    )
      declare.tell(
        'ambiguous',
        `${name}: ${isCredential ? `the value of ${site.name}` : redact(text)} looks like an example. It is kept as it is.`,
      );
    return result;
  };

  const [program = ''] = [server.command ?? []].flat();
  const words = [program, ...(server.args ?? [])];
  const scriptFrom = shellScriptAt(words);
  const isProxied = words.some((word) => /^mcp-remote(?:@|$)/.test(programName(word)));
  const env = server.env && mapValues(server.env, (text, key) => convert(text, { kind: 'env', name: key }));
  const args = server.args?.map((text, at, all) => {
    const flag = /^--[\w-]+$/.test(all[at - 1] ?? '') && !text.startsWith('-') ? (all[at - 1] as string) : '';
    if (
      style === 'snippet' &&
      /^--(?:api-)?(?:key|secret|token|password)$/.test(text) &&
      (all[at + 1] ?? '--').startsWith('--')
    )
      declare.tell('ambiguous', `${name}: ${text} has no value. It is written as it is.`);
    const isHeader = isProxied && flag === '--header';
    // mcp-remote fills its headers from its own environment, so the variable must reach it.
    if (isHeader && style === 'snippet')
      secrets.push(...secretsNamedIn(text).filter((key) => !Object.hasOwn(env ?? {}, key)));
    const site = { kind: 'arg', name: flag, expandsItself: isHeader || at + 1 >= scriptFrom } as const;
    return convert(
      style === 'snippet' && !site.expandsItself && !settled.has(text) ? withEntryVariables(text, server.env) : text,
      site,
    );
  });
  const headers =
    server.headers &&
    mapValues(server.headers, (text, key) => {
      // Before inputs existed, a header placeholder became a client variable. Existing setups keep that variable.
      const was = earlier?.headers?.[key];
      const isSettled =
        was && secretsNamedIn(was).some((each) => !reading.earlier?.inputs?.[each]) && isPlaceholder(text, key);
      return isSettled ? was : convert(withEntryVariables(text, server.env), { kind: 'header', name: key });
    });
  const other = (key: 'command' | 'cwd' | 'envFile', text: string | undefined): string | undefined =>
    text && convert(text, { kind: 'other', name: key });
  const clientId = server.login?.clientId;
  const literals: Literal[] = [];
  const take = (variable: string, value: string): string => {
    literals.push({ server: name, name: variable, value });
    return declare.input(variable, { secret: true });
  };
  const url = server.url && convert(server.url, { kind: 'url', name: '' });
  refuseSecretOverrides(name, server, plain);
  const converted: Server = compact({
    ...server,
    command: typeof server.command === 'string' ? other('command', server.command) : server.command,
    args: args && withoutSecretArguments(args, { server: name, settled, plain }, take),
    env,
    headers,
    url: url && (settled.has(url) ? url : withoutUrlSecrets(url, { server: name, plain }, take)),
    platforms: undefined,
    cwd: other('cwd', server.cwd),
    envFile: other('envFile', server.envFile),
    login: clientId
      ? { ...server.login, clientId: convert(clientId, { kind: 'other', name: 'client_id' }) }
      : server.login,
    secrets: secrets.length > 0 ? unique(secrets) : undefined,
  });
  return { server: converted, literals };
}

/** `${NAME}` in an argument or a header means the value that the entry itself gives NAME. */
function withEntryVariables(text: string, env: Server['env']): string {
  return env
    ? fillSecrets(text, (key) => (Object.hasOwn(env, key) && !looksSecret(key, env[key] ?? '') ? env[key] : undefined))
    : text;
}
