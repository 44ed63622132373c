// The secret scanner: whether a value is a credential, by its name, its shape or the text around it.

import { shellScriptAt, splitWords } from '../formats/shell.ts';
import type { Span } from '../formats/syntax.ts';
import { isMap, type Json, unique } from '../formats/value.ts';

const secretWords = /^(?:\w*(?:token|secret|password|passwd|apikey)|passphrase|authorization|credentials?)$/;
// These mark a credential only at the end of a name: DB_PASS does, PASS_THROUGH does not.
const secretEndings =
  /(?:^|_)(?:pass|pwd?|pat|auth|cookie|bearer|dsn|(?<!(?:sort|primary|partition|cache|project|space)_)keys?)(?:_\d+)?$|api_key|(?:^|_)(?:api_hash|session_string|string_session|mnemonic|seed_phrase)$/;
const plainWords =
  /^(?:path|file|filename|dir|directory|folder|url|uri|endpoint|host|port|name|id|type|mode|method|var|env|limit|ttl|prefix|enabled|disabled|required|header|sock|budget|encoding|count|size|length|max|min|threshold|timeout|expiry|expiration|lifetime|interval|seconds|ms|minutes|format|algorithm|provider|source|store|storage|backend|strategy|scheme|scopes?|issuer|audience|region|version|model|user|username|email|command|cache|usage|tracking|arn)$/;
/** A name that starts with one of these sets how a credential is handled. */
const settingWords = /^(?:max|min|num|use|enable|disable|allow|skip|no|require|show|hide)$/;
const knownTokens =
  /\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:hf|npm|ntn)_[A-Za-z0-9]{30,}|(?<!-)eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)/g;
const urlPassword = /(?<=:\/\/[^\s/:@"']{0,200}:)(?!\d+[/?])[^\s"']{1,200}(?=@)/g;
const privateKey =
  /-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----[^-]{0,200}?[A-Za-z0-9+/]{40}|^PuTTY-User-Key-File-\d/m;
// Hosted servers put the key into the URL's path: a long random word, a UUID, 32 hex digits or a webhook's last part.
const urlPath = /https?:\/\/([^\s/?#"']{1,200})(\/[^\s?#"']*)/g;
const pathKey = /^(?=\w*\d)(?=\w*[a-z])(?=\w*[A-Z])[A-Za-z0-9]{32,}[\w=-]*/;
const pathId = /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32})$/i;
/** These hosts have public ids in their paths: commits, gists, tenants and pages. */
const publicIdHosts =
  /(?:^|\.)(?:github(?:usercontent)?\.com|gitlab\.com|microsoftonline\.com|windows\.net|notion\.so)$/;
/** Values under these names are long and random-looking, but public. */
const publicWords =
  /^(?:public|pubkey|sha\d*|md5|commit|digest|checksum|fingerprint|integrity|address|ref|rev|revision|ids|uuid)$/;
const bearerToken = /(?<=\bBearer )(?=[\w.~+/=-]*\d)[\w.~+/=-]{12,}/g;
const queryParameter = /([?&]([\w-]+)=)([^\s&#"']+)/g;
/** A variable given as an argument, as to `docker -e`, and any long id in a URL. */
const maybeSecret = /(?<=^[A-Z][A-Z0-9_]*=).{6,}|(?<=:\/\/\S{1,200}[/=])[\da-f-]{32,}/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a NUL marks a reference in a ServerSpec.
const reference = /\x00|\{\{\w+\}\}|\$\{[^}]{1,256}\}|\{(?:env|file):[^}]{1,256}\}|^\$[A-Z_][A-Z0-9_]*$/;

/** The keys under which clients keep variables and headers. */
export const variableMaps: RegExp = /^(?:envs?|environment|(?:http_)?headers)$/;

/** Whether the name of a variable, header or flag says that its value is a credential. */
export function isSecretName(name: string): boolean {
  if (name === '') return false;
  const words = splitName(name);
  if (words.includes('public') || settingWords.test(words.find(Boolean) ?? '') || /^(?:OLD)?PWD$/.test(name))
    return false;
  const isNamedSo = words.some((word) => secretWords.test(word)) || secretEndings.test(words.join('_'));
  return isNamedSo && !plainWords.test(words.at(-1) ?? '');
}

function splitName(name: string): string[] {
  return name
    .replaceAll(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[^a-z0-9]+/);
}

/** Whether a word reads as generated text: it switches between digits, lower case and upper case far more often than names do. */
export function looksRandom(word: string, shortest: number): boolean {
  if (word.length < shortest || !/^[\w+/=-]+$/.test(word) || !/\d/.test(word)) return false;
  const switches = word.match(/\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])/g)?.length ?? 0;
  return switches >= word.length / 5;
}

/** Whether a value is too long and random to be a setting, and its name does not say that it is public. */
function isGenerated(name: string, value: string): boolean {
  if (!looksRandom(value, 32) || /^(?:0x)?[\da-f]{40}$|^[\da-f]{8}-|^\//i.test(value)) return false;
  const words = splitName(name);
  return !plainWords.test(words.at(-1) ?? '') && !words.some((word) => publicWords.test(word));
}

/** Whether a value is a credential in plain text, by its name or its shape. */
export function looksSecret(name: string, value: string): boolean {
  if (value === '' || reference.test(value)) return false;
  const isInside =
    embeddedSecrets(value).length > 0 || value.includes('PRIVATE KEY-----') || assignedSecrets(value).length > 0;
  // TOKEN_WINDOW=128000 and TOKEN_STYLE=short are settings about tokens, not tokens.
  const isAboutTokens =
    /token[_-]/i.test(name) && !/(?:token|secret|password|key)$/i.test(name) && /^(?:\d{1,9}|[a-z]{1,10})$/.test(value);
  return isInside || isGenerated(name, value) || (isSecretName(name) && mayBeCredential(value) && !isAboutTokens);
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
  const parameters = [...text.matchAll(queryParameter)].flatMap(([, , name = '', value = '']) =>
    isSecretName(name) && !reference.test(value) ? [value] : [],
  );
  return [...certainSecrets(text), ...keysInPaths(text), ...parameters];
}

/** The shapes that are credentials wherever they appear, even in prose. */
export function certainSecrets(text: string): string[] {
  const found = [knownTokens, urlPassword, bearerToken].flatMap((pattern) => text.match(pattern) ?? []);
  const hooks = [...text.matchAll(urlPath)].flatMap(([, host, path = '']) => {
    const last = path.split('/').at(-1) ?? '';
    return /^hooks\.|\/(?:web)?hooks?\//.test(host + path) && /^[\w-]{20,}$/.test(last) && /\d|[a-z][A-Z]/.test(last)
      ? [last]
      : [];
  });
  return [...found, ...hooks].filter((each) => !reference.test(each));
}

export function hasPrivateKey(text: string): boolean {
  return privateKey.test(text);
}

function keysInPaths(text: string): string[] {
  return [...text.matchAll(urlPath)].flatMap(([, host = '', path = '']) =>
    path
      .split('/')
      .flatMap((part) => pathKey.exec(part)?.[0] ?? (pathId.test(part) && !publicIdHosts.test(host) ? part : [])),
  );
}

/** The credentials among a command's arguments, such as the value of `--api-key`. */
export function secretsInArguments(args: string[]): string[] {
  return args.flatMap((arg, at) => {
    const [, ownName, ownValue] = /^(-{0,2}[\w-]+)(?:=|: ?(?!\/\/))(.*)$/s.exec(arg) ?? [];
    const flag = args[at - 1] ?? '';
    const isFlagValue = /^--[\w-]+$/.test(flag) && !arg.startsWith('-');
    // `--auth oauth` and `--key name` are settings: a credential is longer, or has a digit.
    const isCredential = (name: string, value: string): boolean =>
      isSecretName(name) &&
      looksSecret(name, value) &&
      !value.startsWith('$(') &&
      (/pass|secret|token|api/i.test(name) || /\d|.{20}/.test(value));
    // A JSON object, a connection string or a shell script has names of its own inside.
    const assigned = assignedSecrets(arg).flatMap(({ start, end, name }) =>
      isCredential(name, arg.slice(start, end)) ? [arg.slice(start, end)] : [],
    );
    const isScript = at >= shellScriptAt(args) || /^-[a-z]*c$/.test(flag);
    if (ownName && ownValue && !isScript && isCredential(ownName, ownValue)) return [ownValue];
    if (isFlagValue && isCredential(flag, arg)) return [arg];
    if (/^-[kt]$/.test(flag) && looksRandom(arg, 20)) return [arg];
    const inScript =
      isScript && /\s/.test(arg) ? secretsInArguments(splitWords(arg).filter((word) => word !== arg)) : [];
    const found = unique([...assigned, ...inScript.filter((each) => arg.includes(each)), ...embeddedSecrets(arg)]);
    return found.filter((each) => !found.some((other) => other !== each && each.includes(other)));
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
export function assignedSecrets(text: string): (Span & { name: string })[] {
  const spans: (Span & { name: string })[] = [];
  let done = 0;
  for (const match of text.matchAll(assignment)) {
    const [start, name] = [match.index + match[0].length, match[1] as string];
    if (start < done || !isSecretName(name)) continue;
    assignedValue.lastIndex = start;
    const written = assignedValue.exec(text)?.[0] ?? '';
    const quote = /^["']/.test(written) ? 1 : 0;
    const value = written.slice(quote, written.length - quote);
    if (
      /\$$|^\$(?:\(|[A-Za-z_]+$)/.test(value) ||
      value.startsWith('/') ||
      reference.test(value) ||
      !mayBeCredential(value)
    )
      continue;
    done = start + written.length - quote;
    spans.push({ start: start + quote, end: done, name });
  }
  return spans;
}

/** Splits a header's value into its scheme, such as "Bearer ", and the credential. */
export function splitScheme(text: string): [scheme: string, value: string] {
  const scheme = /^(?:Bearer|Basic|Token) +/i.exec(text)?.[0] ?? '';
  return [scheme, text.slice(scheme.length)];
}
