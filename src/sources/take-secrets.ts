import { isJsonArgument } from '../formats/shell.ts';
import { unique } from '../formats/value.ts';
import { attempt, usageFailure } from '../host/failure.ts';
import type { Server } from '../manifest/schema.ts';
import { headerVariable } from '../manifest/variables.ts';
import { exposedSecrets, secretNames } from '../secrets/literals.ts';
import {
  assignedSecrets,
  embeddedSecrets,
  isSecretName,
  looksSecret,
  secretsInArguments,
} from '../secrets/recognise.ts';
import { serverFor } from './overrides.ts';
import { nameFor } from './references.ts';

/** The arguments with each credential replaced by what `take` returns for it. */
export function withoutSecretArguments(
  args: string[],
  { server, settled, plain }: { server: string; settled: Set<string>; plain: string[] },
  take: (variable: string, value: string) => string,
): string[] {
  const names = new Set<string>();
  const bareName = (name: string): string => name.replaceAll(/[-_]/g, '').toLowerCase();
  return args.map((arg, at) => {
    const label =
      /^(-{0,2}[\w-]+)(?:=|: ?(?!\/\/))/.exec(arg)?.[1] ??
      (/^--/.test(args[at - 1] ?? '') ? (args[at - 1] as string) : '');
    const spellings = [label, nameFor('', { kind: 'arg', name: label, server })].map(bareName);
    if (settled.has(arg) || plain.some((name) => spellings.includes(bareName(name)))) return arg;
    return secretsInArguments([args[at - 1] ?? '', arg])
      .filter((value) => arg.includes(value) && !value.includes('${'))
      .reduce((text, value) => {
        const key = keyOfValue(arg, value) ?? label;
        if (plain.some((name) => bareName(name) === bareName(key))) return text;
        const base = /^[A-Z][A-Z0-9_]*$/.test(key)
          ? key
          : nameFor('', { kind: 'arg', name: isSecretName(key) ? key : 'secret', server });
        if (plain.includes(base)) return text;
        let variable = base;
        for (let count = 2; names.has(variable); count++) variable = `${base}_${count}`;
        names.add(variable);
        // A value from inside JSON is stored decoded, since it is escaped again when it is filled in.
        const decoded = isJsonArgument(arg) ? attempt(() => JSON.parse(`"${value}"`) as string) : undefined;
        return replaceSecret(text, value, () => take(variable, decoded ?? value));
      }, arg);
  });
}

/** The name that an argument itself gives to a value inside it. */
function keyOfValue(arg: string, value: string): string | undefined {
  return assignedSecrets(arg).find(({ start, end }) => arg.slice(start, end) === value)?.name;
}

/** Replaces each credential in a URL. Query and userinfo values are decoded, since filling in encodes them again. */
export function withoutUrlSecrets(
  url: string,
  { server, plain }: { server: string; plain: string[] },
  take: (variable: string, value: string) => string,
): string {
  return unique(embeddedSecrets(url)).reduce((text, value, at) => {
    const before = text.slice(0, text.indexOf(value));
    const parameter = /[?&]([\w-]+)=$/.exec(before)?.[1];
    const isPassword = text.includes(`${value}@`);
    const variable = headerVariable(server, parameter ?? (isPassword ? 'password' : at > 0 ? `key_${at + 1}` : 'key'));
    if (!text.includes(value) || plain.includes(variable) || plain.includes(parameter ?? '')) return text;
    const decoded = before.includes('?') || isPassword ? attempt(() => decodeURIComponent(value)) : undefined;
    return replaceSecret(text, value, () => take(variable, decoded ?? value));
  }, url);
}

/** A server has one set of secrets for all its clients. */
export function refuseSecretOverrides(name: string, { clients = {} }: Server, plain: string[]): void {
  for (const [id, override] of Object.entries(clients)) {
    if (!override) continue;
    const own = serverFor({ clients }, id) as Server;
    const texts = Object.entries({ ...own.env, ...own.headers }).filter(([key]) => !plain.includes(key));
    const isSecret =
      texts.some(([key, text]) => looksSecret(key, text)) || secretNames(own).length + exposedSecrets(own).length > 0;
    if (isSecret)
      throw usageFailure(
        `The server "${name}" has a secret in its override for ${id}, which would be written into that client's file.`,
        'Move the secret out of "clients", to the top level of the server.',
        'exposed-secret',
      );
  }
}

/** A short password may be spelled like other parts of its URL, as in `postgresql://postgres:postgres@host`. */
function replaceSecret(text: string, value: string, reference: () => string): string {
  const isPassword = text.includes(`:${value}@`) && value.length < 12;
  return isPassword ? text.replaceAll(`:${value}@`, () => `:${reference()}@`) : text.replaceAll(value, reference);
}
