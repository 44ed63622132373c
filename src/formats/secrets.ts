import { isMap, type Json } from './value.ts';

const MASK = '***';

const secretWords = /^(?:\w*(?:token|secret|password|passwd|apikey)|passphrase|authorization|credentials?)$/;
// These mark a credential only at the end of a name: DB_PASS does, PASS_THROUGH does not.
const secretEndings =
  /(?:^|_)(?:pass|pwd?|pat|auth|cookie|bearer|dsn|(?<!(?:sort|primary|partition|cache|project|space)_)keys?)(?:_\d+)?$|api_key/;
const plainWords =
  /^(?:path|file|dir|url|uri|endpoint|host|port|name|id|type|mode|method|var|limit|ttl|prefix|enabled|header|sock)$/;
const knownTokens =
  /\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:hf|npm|ntn)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)/g;
const urlPassword = /(?<=:\/\/[^\s/:@"']{0,200}:)(?!\d+[/?])[^\s"']{1,200}(?=@)/g;
// Hosted servers put a long random key into the URL's path.
const urlKey = /(?<=https?:\/\/[^\s"']{1,200}\/)(?=\w*\d)(?=\w*[a-z])(?=\w*[A-Z])[A-Za-z0-9]{32,}[\w=-]*/g;
const bearerToken = /(?<=\bBearer )(?=[\w.~+/=-]*\d)[\w.~+/=-]{12,}/g;
const queryParameter = /([?&]([\w-]+)=)([^\s&#"']+)/g;
/** A variable given as an argument, as to `docker -e`, and any long id in a URL. */
const maybeSecret = /(?<=^[A-Z][A-Z0-9_]*=).{6,}|(?<=:\/\/\S{1,200}[/=])[\da-f-]{32,}/g;
const reference = /\$\{[^}]+\}|\{(?:env|file):[^}]+\}|^\$[A-Z_][A-Z0-9_]*$/;

/** Whether the name of a variable, header or flag says that its value is a credential. */
export function isSecretName(name: string): boolean {
  const words = name
    .replaceAll(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[^a-z0-9]+/);
  if (words.includes('public') || /^(?:OLD)?PWD$/.test(name)) return false;
  const isNamedSo = words.some((word) => secretWords.test(word)) || secretEndings.test(words.join('_'));
  return isNamedSo && !plainWords.test(words.at(-1) ?? '');
}

/** Whether a value is a credential in plain text, by its name or its shape. */
export function looksSecret(name: string, value: string): boolean {
  if (value === '' || reference.test(value)) return false;
  const isInside =
    embeddedSecrets(value).length > 0 || value.includes('PRIVATE KEY-----') || maskAssignments(value) !== value;
  if (isInside) return true;
  const isSetting = /^(?:true|false|yes|no|on|off|none|\d{1,5})$/i.test(value);
  // A random key may start with a slash too, but it has no dot, and mixes cases and digits.
  const isRandom = /^\/(?=.*\d)(?=.*[A-Z])[^. ]*$/.test(value);
  const isPath = /^(?:~|\.{0,2}|[A-Za-z]:)[\\/][\w .@\\/-]*$/.test(value) && !isRandom;
  return isSecretName(name) && !isSetting && !isPath;
}

/** Tokens of a known shape, and the password or key inside a URL. */
export function embeddedSecrets(text: string): string[] {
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
    const words = value.filter((item) => typeof item === 'string');
    return [...secretsInArguments(words), ...value.flatMap((item) => secretsIn(item, cautious, name))];
  }
  if (!isMap(value)) return [];
  const holdsVariables = /^(?:envs?|environment|(?:http_)?headers)$/.test(name);
  return Object.entries(value).flatMap(([key, child]) => secretsIn(child, cautious, key, holdsVariables));
}

const assignment =
  /(?<![\w.-])([\w.-]{1,80})(["']?[ \t]*[:=][ \t]*)("(?:\\.|[^"\\\n])*"|'[^'\n]*'|(?:Bearer |Basic )?[^\s"',;{}[\]]+)/g;

/** Hides the known values, and whatever else in a text has the name or the shape of a credential. */
export function redact(text: string, known: Iterable<string> = []): string {
  return maskAssignments(hideValues(text, known));
}

/** Hides the known values, and tokens of a known shape. */
export function hideValues(text: string, known: Iterable<string>): string {
  const forms = [...known].flatMap((value) => [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    ...value.split('\n'),
  ]);
  let result = text;
  for (const form of [...forms, ...embeddedSecrets(text)].sort((a, b) => b.length - a.length)) {
    if (form.length >= 4) result = result.replaceAll(form, MASK);
  }
  return result;
}

function maskAssignments(text: string): string {
  return text.replaceAll(assignment, (_, name: string, glue: string, value: string) => {
    const quote = /^["']/.exec(value)?.[0] ?? '';
    const bare = quote ? value.slice(1, -1) : value;
    const isReference = bare.endsWith('$') || bare.startsWith('/');
    const hide = isSecretName(name) && looksSecret(name, bare) && !isReference;
    return name + glue + quote + (hide ? MASK : maskAssignments(bare)) + quote;
  });
}

/** A copy of a config value that is safe to print. */
export function redactValue(value: Json, known: string[]): Json {
  if (typeof value === 'string') return known.includes(value) ? MASK : redact(value, known);
  if (Array.isArray(value)) return value.map((item) => redactValue(item, known));
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, redactValue(child, known)]));
}
