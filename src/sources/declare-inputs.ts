import { compact, groupBy, isMap, type Json, mapValues, unique } from '../formats/value.ts';
import { type Failure, usageFailure } from '../host/failure.ts';
import { findInput, inputReference, inputsIn, referenceTo } from '../manifest/inputs.ts';
import type { Input, Manifest, Server } from '../manifest/schema.ts';
import { isSecretName } from '../secrets/recognise.ts';
import type { Reading } from './pasted.ts';

/**
 * Declares each input that is referenced but not declared, and decides which are secret. A secret input whose name is
 * not a valid variable name, such as VS Code's `api-key`, takes the name of the variable that it fills.
 */
export function withAllDeclared(
  manifest: Manifest,
  inputs: Map<string, Input>,
  { style, plain = [], earlier }: Reading,
): Manifest {
  const uses = Object.values(manifest.mcpServers ?? {}).flatMap(
    ({ env = {}, headers = {}, args = [], url, command, cwd }) => [
      ...[...Object.entries(env), ...Object.entries(headers)],
      ...(style === 'words'
        ? args.filter((arg) => inputsIn({ inputs: Object.fromEntries(inputs) }, arg).length > 0)
        : args
      ).map((arg): [string, string] => [
        /^(-{0,2}[\w-]+)[=:]/.exec(arg)?.[1] ?? args[args.indexOf(arg) - 1]?.match(/^--.*/)?.[0] ?? '',
        arg,
      ]),
      ...[url ?? [], style === 'words' ? [] : (command ?? []), cwd ?? []]
        .flat()
        .map((text): [string, string] => ['', text]),
    ],
  );
  const sites = groupBy(
    uses.flatMap(([key, text]) => [...text.matchAll(inputReference)].map(([, name = '']) => ({ name, key, text }))),
    ({ name }) => name,
  );
  if (sites.size + inputs.size === 0) return manifest;

  const renamed = new Map<string, string>();
  const settled = unique([...inputs.keys(), ...sites.keys()]).map((name): [string, Input] => {
    const input = inputs.get(name) ?? {};
    const own = sites.get(name) ?? [];
    const looksSo =
      [name, ...own.map(({ key }) => key)].some(isSecretName) || (earlier && findInput(earlier, name)?.secret);
    const secret = plain.includes(name)
      ? false
      : (input.secret ?? (looksSo && input.choices === undefined ? true : undefined));
    if (!secret) return [name, compact({ ...input, secret })];
    const filled = own.find(
      ({ key, text }) =>
        /^[A-Za-z_]\w*$/.test(key) &&
        !/^authorization$/i.test(key) &&
        [referenceTo(name), `${key}=${referenceTo(name)}`].includes(text),
    )?.key;
    const isVariable =
      style === 'snippet' ? /^[A-Z_][A-Z0-9_]*$/.test(name) || input.fromEnv : /^[A-Za-z_]\w*$/.test(name);
    const variable = isVariable
      ? name
      : (filled ??
        name
          .replaceAll(/([a-z])([A-Z])/g, '$1_$2')
          .replaceAll(/\W+/g, '_')
          .toUpperCase());
    renamed.set(name, variable);
    return [variable, compact({ ...input, secret, fromEnv: undefined })];
  });
  const rename = (value: Json): Json => {
    if (typeof value === 'string')
      return value.replaceAll(inputReference, (_, name: string) => referenceTo(renamed.get(name) ?? name));
    return Array.isArray(value) ? value.map(rename) : isMap(value) ? mapValues(value, rename) : value;
  };
  return { ...(rename(manifest as Json) as Manifest), inputs: Object.fromEntries(settled) };
}

/** Makes each secret input one of its servers' secrets, so that it is found, stored and delivered like any other. */
export function withSecretInputs(manifest: Manifest): Manifest {
  const secretIn = (part: unknown): string[] =>
    inputsIn(manifest, part).filter((name) => findInput(manifest, name)?.secret);
  if (!manifest.inputs) return manifest;
  const asSecret = (text: string): string =>
    text.replaceAll(inputReference, (whole, name: string) =>
      findInput(manifest, name)?.secret ? `\${${name}}` : whole,
    );
  const servers = mapValues(manifest.mcpServers ?? {}, (server): Server => {
    const { env, headers, args, url, secrets = [], ...rest } = server;
    const [misplaced] = secretIn(rest);
    if (misplaced) throw cannotDeliver(misplaced, "a server's command, folder or login settings");
    const inArguments = unique([...secrets, ...secretIn(args)]);
    return compact({
      ...server,
      env: env && mapValues(env, asSecret),
      headers: headers && mapValues(headers, asSecret),
      url: url && asSecret(url),
      secrets: inArguments.length > 0 ? inArguments : undefined,
    });
  });
  const [inHook] = secretIn(manifest.hooks);
  if (inHook) throw cannotDeliver(inHook, 'a hook');
  const [inSetting] = secretIn(manifest.settings);
  if (inSetting) throw cannotDeliver(inSetting, "a client's settings");
  return manifest.mcpServers ? { ...manifest, mcpServers: servers } : manifest;
}

export function cannotDeliver(name: string, where: string): Failure {
  return usageFailure(
    `The secret input ${name} is used in ${where}, where it would have to be written into a client's file.`,
    `If it is not a secret, add --plain ${name}. Otherwise let the program read it from its environment.`,
    'exposed-secret',
  );
}
