import type { FileTree } from '../formats/content.ts';
import { decodeContent } from '../formats/content.ts';
import { decode } from '../formats/encoding.ts';
import { attempt } from '../host/failure.ts';
import { isPlaceholder } from './placeholders.ts';
import { assignedSecrets, certainSecrets, hasPrivateKey, isSecretName, looksRandom } from './recognise.ts';

// The secret scanner for whole files: a skill's, a pack's and those that the memory indexes.

const keyFiles =
  /^\.env(?:$|rc$|[._-])|\.(?:env|key|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup)$|^id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)|^[._](?:ssh|aws|netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)$/i;
/** The start of the payload of the token that nearly every text about JWTs shows. */
const SAMPLE_JWT = '.eyJzdWIiOiIxMjM0NTY3ODkw';
/** `--api-key VALUE`, `<apiKey>VALUE`, and curl's `-u NAME:VALUE`. */
const flagOrElement =
  /(?:(?<![\w-])(--[\w-]{1,40}) +["']?|<([\w-]{1,40})>| -u +["']?[\w.@-]{1,80}:)([\w+/=.~-]{12,400})/g;
const templates = /[._-](?:example|sample|template|dist)(?:\.env)?$|^(?:example|sample)\.env$/i;
/** These often hold credentials in a form that cannot be recognised, but are also published with none. */
const doubtfulFiles = /\.(?:pem|tfvars)$|^\.?mcp(?:_config)?(?:\.local)?\.json$|^credentials(?:\.json)?$/i;

/** Whether a file's or folder's name says that it holds credentials. An example of an env file does not. */
export function isKeyFile(name: string): boolean {
  return keyFiles.test(name) && !templates.test(name);
}

/** A broader `isKeyFile`, for callers that can afford to skip a harmless file. */
export function mayBeKeyFile(name: string): boolean {
  return keyFiles.test(name) || doubtfulFiles.test(name);
}

/** The line of the first credential in a text. Placeholders and the short examples of documentation do not count. */
export function findSecretLine(text: string): number | undefined {
  const lineAt = (offset: number): number => text.slice(0, offset).split('\n').length;
  if (hasPrivateKey(text)) return lineAt(Math.max(text.indexOf('PRIVATE KEY'), 0));
  const named = [
    ...assignedSecrets(text).map(({ name, start, end }) => [name, text.slice(start, end)]),
    ...[...text.matchAll(flagOrElement)].map(([, flag, element, value]) => [flag ?? element ?? 'password', value]),
  ];
  const assigned = named.flatMap(([name = '', written = '']) => {
    const value = written.replace(/^(?:Bearer|Basic) |&\w+=.*/g, '');
    return isSecretName(name) && isGeneratedValue(name, value) ? [value] : [];
  });
  // A README's badge has a token that is meant to be public.
  const isBadge = (value: string): boolean => text.includes(`.svg?token=${value}`);
  const found = [...certainSecrets(text), ...assigned].find((value) => !isExample(value) && !isBadge(value));
  return found === undefined ? undefined : lineAt(text.indexOf(found));
}

/** The first file of a tree that holds a credential, with its line if the content gave it away. */
export function findFileWithSecret(tree: FileTree): { file: string; line?: number } | undefined {
  for (const [file, content] of Object.entries(tree)) {
    if (file.split('/').some(isKeyFile)) return { file };
    const { bytes } = decodeContent(content);
    const line = findSecretLine(attempt(() => decode(bytes).text) ?? bytes.toString('latin1'));
    if (line !== undefined) return { file, line };
  }
  return undefined;
}

/** In code and prose, what follows `token =` is usually an expression, a type or a word. A key has a digit among its letters. */
function isGeneratedValue(name: string, value: string): boolean {
  // A cache, a table or a list has a `key` too.
  if (/^keys?$|page.?token/i.test(name))
    return /^keys?$/i.test(name) && looksRandom(value, 20) && !/[a-z]{5}/.test(value.replace(/^[\da-f]+$/, ''));
  if (/^[A-Za-z]{20,}$/.test(value)) return (value.match(/[a-z][A-Z]/g)?.length ?? 0) >= value.length / 4;
  const isCode =
    /[\s()<>]|^[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)+$/.test(value) || /^[A-Z]+(?:_[A-Z\d]+)+$/.test(value);
  const isName = /^[A-Za-z_$]+\d{1,3}[A-Za-z_]*$|^\W*v?\d+(?:\.[\dx]+)+/.test(value);
  return value.length >= 12 && /\d/.test(value) && /[A-Za-z]/.test(value) && !isCode && !isName;
}

function isExample(value: string): boolean {
  return (
    isPlaceholder(value, 'token') ||
    value.includes(SAMPLE_JWT) ||
    /example|sample|dummy|placeholder|\.\.\.|^[$%{<]/i.test(value) ||
    /^(?:[a-z]{1,10}|(?:abc|pass(?:word)?|secret|token)_?123\d*)$/i.test(value)
  );
}
