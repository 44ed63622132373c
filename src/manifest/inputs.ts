import { mapValues, unique } from '../formats/value.ts';
import type { Input, Manifest, Server } from './schema.ts';
import { fillSecrets, secretsNamedIn } from './variables.ts';

export const inputReference: RegExp = /\$\{input:([^}]{1,256})\}/g;

export function findInput({ inputs }: Manifest, name: string): Input | undefined {
  return inputs && Object.hasOwn(inputs, name) ? inputs[name] : undefined;
}

export function referenceTo(name: string): string {
  return `\${input:${name}}`;
}

/** The declared inputs that a part of a manifest refers to. */
export function inputsIn(manifest: Manifest, part: unknown): string[] {
  if (!manifest.inputs) return [];
  const texts = (value: unknown): string[] =>
    typeof value === 'string'
      ? [value]
      : typeof value === 'object' && value
        ? Object.entries(value).flatMap(([key, each]) =>
            key === 'alternatives' && Array.isArray(each) ? [] : texts(each),
          )
        : [];
  const names = texts(part).flatMap((text) => [...text.matchAll(inputReference)].map((match) => match[1] as string));
  return unique(names).filter((name) => findInput(manifest, name));
}

/** Drops the arguments that `isOmitted` picks. If a dropped argument is a flag's value, the flag is dropped too. */
export function withoutArguments(
  args: string[],
  isOmitted: (arg: string) => boolean,
  isFlag = (arg: string): boolean => arg.startsWith('-'),
): string[] {
  const isFlagOf = (arg: string, next: string | undefined): boolean =>
    /^--?[A-Za-z][\w-]*$/.test(arg) && next !== undefined && !isFlag(next) && isOmitted(next);
  return args.filter((arg, at) => !isOmitted(arg) && !isFlagOf(arg, args[at + 1]));
}

/** The flag that an optional input switches on, if that is its only choice. */
export function findOptionalFlag({ choices = [], required }: Input = {}): string | undefined {
  return required === false && choices.length === 1 && choices[0]?.startsWith('-') ? choices[0] : undefined;
}

/** A server without the variables, headers and flags that need one of these unanswered, optional inputs. */
export function withoutInputs(
  written: Server,
  { manifest, omitted: all = [] }: { manifest: Manifest; omitted?: string[] },
): Server {
  if (all.length === 0) return written;
  const blank = all.filter((name) => findInput(manifest, name)?.default === '');
  const [server, omitted] = [blank.reduce(withBlank, written), all.filter((name) => !blank.includes(name))];
  const needsOne = (text: string, isTemplate = false): boolean =>
    omitted.some((name) => text.includes(referenceTo(name)) || (isTemplate && secretsNamedIn(text).includes(name)));
  const kept = (map: Record<string, string> | undefined): Record<string, string> | undefined =>
    map && Object.fromEntries(Object.entries(map).filter(([, text]) => !needsOne(text, true)));
  const { args, env, headers, secrets, cwd, url, login } = server;
  const [address, query] = url?.split(/\?(.*)/s) ?? [];
  const parameters = query
    ?.split('&')
    .filter((each) => !needsOne(each))
    .join('&');
  // A container's `-e NAME` is dropped along with its variable, or it would pass on the client's value.
  const isUnset = (name: string): boolean =>
    env && Object.hasOwn(env, name) ? needsOne(env[name] as string, true) : omitted.includes(name);
  const isPassing = (all: string[], at: number): boolean =>
    all.includes('run') && /^(?:-e|--env)$/.test(all[at] ?? '') && isUnset(all[at + 1] ?? '');
  const isFlag = (arg: string): boolean =>
    arg.startsWith('-') ||
    omitted.some((name) => arg === referenceTo(name) && findOptionalFlag(findInput(manifest, name)));
  const passed = args?.filter((_, at) => !isPassing(args, at) && !isPassing(args, at - 1));
  return {
    ...server,
    args: passed && withoutArguments(passed, needsOne, isFlag),
    env: kept(env),
    headers: kept(headers),
    secrets: secrets?.filter((name) => !omitted.includes(name)),
    cwd: cwd && needsOne(cwd) ? undefined : cwd,
    url: parameters ? `${address}?${parameters}` : address,
    login: login?.clientId && needsOne(login.clientId) ? undefined : login,
  };
}

/** A secret that is empty by default, and has no answer, is written as an empty text. */
function withBlank(server: Server, name: string): Server {
  const { args, env, secrets } = server;
  const blank = (text: string): string => text.replaceAll(referenceTo(name), '');
  const isVariable = secrets?.includes(name) && !args?.some((arg) => arg !== blank(arg));
  const variables = mapValues(env ?? {}, (text) => fillSecrets(blank(text), (key) => (key === name ? '' : undefined)));
  return {
    ...server,
    args: args?.map(blank),
    env: isVariable ? { ...variables, [name]: '' } : env && variables,
    secrets: secrets?.filter((key) => key !== name),
  };
}
