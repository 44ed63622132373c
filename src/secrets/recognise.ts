import type { Span } from '../formats/syntax.ts';
import { isMap, type Json } from '../formats/value.ts';

const secretWords = /^(?:\w*(?:token|secret|password|passwd|apikey)|passphrase|authorization|credentials?)$/;
// These mark a credential only at the end of a name: DB_PASS does, PASS_THROUGH does not.
const secretEndings =
  /(?:^|_)(?:pass|pwd?|pat|auth|cookie|bearer|dsn|(?<!(?:sort|primary|partition|cache|project|space)_)keys?)(?:_\d+)?$|api_key/;
const plainWords =
  /^(?:path|file|filename|dir|directory|folder|url|uri|endpoint|host|port|name|id|type|mode|method|var|env|limit|ttl|prefix|enabled|disabled|required|header|sock|budget|encoding|count|size|length|max|min|threshold|timeout|expiry|expiration|lifetime|interval|seconds|ms|minutes|format|algorithm|provider|source|store|storage|backend|strategy|scheme|scopes?|issuer|audience|region|version|model|user|username|email|command|cache|usage|tracking|arn)$/;
/** A name that starts with one of these sets how a credential is handled. */
const settingWords = /^(?:max|min|num|use|enable|disable|allow|skip|no|require|show|hide)$/;
const knownTokens =
  /\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:hf|npm|ntn)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)/g;
const urlPassword = /(?<=:\/\/[^\s/:@"']{0,200}:)(?!\d+[/?])[^\s"']{1,200}(?=@)/g;
// Hosted servers put a long random key into the URL's path.
const urlKey = /(?<=https?:\/\/[^\s"']{1,200}\/)(?=\w*\d)(?=\w*[a-z])(?=\w*[A-Z])[A-Za-z0-9]{32,}[\w=-]*/g;
const bearerToken = /(?<=\bBearer )(?=[\w.~+/=-]*\d)[\w.~+/=-]{12,}/g;
const queryParameter = /([?&]([\w-]+)=)([^\s&#"']+)/g;
/** A variable given as an argument, as to `docker -e`, and any long id in a URL. */
const maybeSecret = /(?<=^[A-Z][A-Z0-9_]*=).{6,}|(?<=:\/\/\S{1,200}[/=])[\da-f-]{32,}/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a NUL marks a reference in a ServerSpec.
const reference = /\x00|\{\{\w+\}\}|\$\{[^}]+\}|\{(?:env|file):[^}]+\}|^\$[A-Z_][A-Z0-9_]*$/;

/** The keys under which clients keep variables and headers. */
export const variableMaps: RegExp = /^(?:envs?|environment|(?:http_)?headers)$/;

/** Whether the name of a variable, header or flag says that its value is a credential. */
export function isSecretName(name: string): boolean {
  const words = name
    .replaceAll(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[^a-z0-9]+/);
  if (words.includes('public') || settingWords.test(words.find(Boolean) ?? '') || /^(?:OLD)?PWD$/.test(name))
    return false;
  const isNamedSo = words.some((word) => secretWords.test(word)) || secretEndings.test(words.join('_'));
  return isNamedSo && !plainWords.test(words.at(-1) ?? '');
}

/** Whether a value is a credential in plain text, by its name or its shape. */
export function looksSecret(name: string, value: string): boolean {
  if (value === '' || reference.test(value)) return false;
  const isInside =
    embeddedSecrets(value).length > 0 || value.includes('PRIVATE KEY-----') || assignedSecrets(value).length > 0;
  // In TOKEN_WINDOW=128000 or TOKEN_STYLE=short, it is not the token that is named.
  const isAboutTokens =
    /token[_-]/i.test(name) && !/(?:token|secret|password|key)$/i.test(name) && /^(?:\d{1,9}|[a-z]{1,10})$/.test(value);
  return isInside || (isSecretName(name) && mayBeCredential(value) && !isAboutTokens);
}

/** Whether a value under a credential's name is more than a switch, a small number or a path. */
function mayBeCredential(value: string): boolean {
  const isSetting = /^(?:true|false|yes|no|on|off|none|\d{1,5})$/i.test(value);
  // A random key may start with a slash too, but it has no dot, and mixes cases and digits.
  const isRandom = /^\/(?=.*\d)(?=.*[A-Z])[^. ]*$/.test(value);
  const isPath = /^(?:~|\.{0,2}|[A-Za-z]:)[\\/][\w .@\\/-]*$/.test(value) && !isRandom;
  return value !== '' && !isSetting && !isPath;
}

/** Tokens of a known shape, and the password or key inside a URL. */
export function embeddedSecrets(text: string): string[] {
  if (!/[?&:]|.{14}/.test(text)) return [];
  const parameters = [...text.matchAll(queryParameter)].filter((match) => isSecretName(match[2] as string));
  const found = [knownTokens, urlPassword, urlKey, bearerToken].flatMap((pattern) => text.match(pattern) ?? []);
  return [...found, ...parameters.map((match) => match[3] as string)].filter((each) => !reference.test(each));
}

/** The credentials among a command's arguments, such as the value of `--api-key`. */
export function secretsInArguments(args: string[]): string[] {
  return args.flatMap((arg, at) => {
    const [, ownName, ownValue] = /^(-{0,2}[\w-]+)(?:=|: ?(?!\/\/))(.*)$/s.exec(arg) ?? [];
    const flag = args[at - 1] ?? '';
    const isFlagValue = /^--[\w-]+$/.test(flag) && !arg.startsWith('-');
    // `--auth oauth` and `--key name` are settings: a credential is longer, or has a digit.
    const isCredential = (name: string, value: string): boolean =>
      isSecretName(name) && looksSecret(name, value) && (/pass|secret|token|api/i.test(name) || /\d|.{20}/.test(value));
    if (ownName && ownValue && isCredential(ownName, ownValue)) return [ownValue];
    return isFlagValue && isCredential(flag, arg) ? [arg] : embeddedSecrets(arg);
  });
}

/** Values in a config that output must not show. With `cautious`, that is every variable and header. */
export function secretsIn(value: Json | undefined, cautious: boolean, name = '', isVariable = false): string[] {
  if (typeof value === 'string') {
    const hidden = cautious && isVariable && name !== 'PATH' && value.length >= 6 && !reference.test(value);
    if (hidden || ((isVariable || isSecretName(name)) && looksSecret(name, value))) return [value];
    return [...embeddedSecrets(value), ...(cautious ? (value.match(maybeSecret) ?? []) : [])];
  }
  if (Array.isArray(value)) {
    // A list of variables' names, such as Goose's `env_keys`, holds none of their values.
    if (/^env_(?:keys|vars)$/.test(name)) return [];
    const words = value.filter((item) => typeof item === 'string');
    return [...secretsInArguments(words), ...value.flatMap((item) => secretsIn(item, cautious, name))];
  }
  if (!isMap(value)) return [];
  const holdsVariables = variableMaps.test(name);
  return Object.entries(value).flatMap(([key, child]) => secretsIn(child, cautious, key, holdsVariables));
}

const assignment = /(?<![\w.-])([\w.-]{1,80})["']?[ \t]*[:=][ \t]*/g;
const assignedValue =
  /"(?:\\.|[^"\\\n]){0,16384}"|'[^'\n]{0,16384}'|(?:Bearer |Basic |(?!Bearer |Basic ))[^\s"',;{}[\]]{1,16384}/y;

/** Where a text assigns a credential to a name, as in `token=...`; also inside the value of another assignment. */
export function assignedSecrets(text: string): Span[] {
  const spans: Span[] = [];
  let done = 0;
  for (const match of text.matchAll(assignment)) {
    const [start, name] = [match.index + match[0].length, match[1] as string];
    if (start < done || !isSecretName(name)) continue;
    assignedValue.lastIndex = start;
    const written = assignedValue.exec(text)?.[0] ?? '';
    const quote = /^["']/.test(written) ? 1 : 0;
    const value = written.slice(quote, written.length - quote);
    if (value.endsWith('$') || value.startsWith('/') || reference.test(value) || !mayBeCredential(value)) continue;
    done = start + written.length - quote;
    spans.push({ start: start + quote, end: done });
  }
  return spans;
}
