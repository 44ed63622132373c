import { splice } from '../formats/syntax.ts';
import type { Code } from '../host/codes.ts';
import type { Input } from '../manifest/schema.ts';
import { headerVariable } from '../manifest/variables.ts';
import { describedValuesIn, exampleHostIn, placeholdersIn } from '../secrets/placeholders.ts';
import { isSecretName } from '../secrets/recognise.ts';
import { redact } from '../secrets/redact.ts';

// Turns the references and placeholders in one text of a snippet into a manifest's own references.

/** Where a text appears in a server's entry. `name` is its variable, header or flag, if it has one. */
export interface Site {
  kind: 'env' | 'header' | 'arg' | 'url' | 'other';
  name: string;
  server: string;
  /** A shell, ssh or mcp-remote fills in `$NAME` here by itself. */
  expandsItself?: boolean;
  /** In a README's snippet, an example host name also becomes an input. */
  exampleHosts?: { hasCredential: boolean };
}

/** What converting a text needs of the manifest around it. */
export interface Declarations {
  /** Declares an input unless it is there, and returns the reference to it. `example` tells equal placeholders from others. */
  input(name: string, input: Input, example?: string): string;
  isDeclared(name: string): boolean;
  tell(code: Code, message: string): void;
}

const ownVariables = /^(?:project|workspaceFolder|home|userHome|manifestDir)$/;
const reference =
  /\$\{\{\s*secrets\.(\w+)\s*\}\}|\$\{([^{}]+)\}|\{(env|file):([^{}]+)\}|(?<![\w$\\])\$([A-Z][A-Z0-9_]+)(?![\w$])|%(USERPROFILE|HOME)%/g;

export interface ReferenceRules {
  /** The text was written for some client, which fills variables into arguments too. */
  isSnippet: boolean;
  /** It was written for mcprig, where only `${...}` refers to anything. */
  isManifest: boolean;
  /** A doubtful reference is text. */
  asWritten?: boolean;
  /** The secrets that the server declares. */
  secrets: string[];
  /** Variables that are not secrets. */
  plain: string[];
}

export function withOwnReferences(
  text: string,
  site: Site,
  declare: Declarations,
  { isSnippet, isManifest, asWritten, secrets, plain }: ReferenceRules,
): string {
  const isTemplate = site.kind === 'env' || site.kind === 'header';
  const expanded =
    isSnippet && site.kind !== 'header' && !site.expandsItself
      ? text.replace(/^((?:--?[\w-]+=)?)~(?=$|[\\/])/, '$1${home}')
      : text;
  return expanded.replaceAll(reference, (whole, inSecrets, braced, prefix, prefixed, bare, windowsHome) => {
    const [, explicit, name, fallback] =
      /^(env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inSecrets ?? braced ?? (prefix === 'env' ? prefixed : bare) ?? '') ??
      [];
    const isExplicit = Boolean(explicit ?? inSecrets ?? prefix);
    if (braced?.startsWith('input:') || (name && !isExplicit && ownVariables.test(name))) return whole;
    if ((site.expandsItself && !isExplicit) || (isManifest && prefix)) return whole;
    if (name && secrets.includes(name) && !isTemplate && (braced || isSnippet))
      return declare.input(name, { secret: true });
    // In a manifest's arguments, and inside a longer value such as a password, a `$` is text.
    if (!isSnippet && !isTemplate && site.kind !== 'url') return whole;
    if (bare && (!isSnippet || !/^(?:$|.*[\s=:/@]$)/s.test(expanded.slice(0, expanded.indexOf(whole))))) return whole;
    if (windowsHome || name === 'HOME' || name === 'USERPROFILE')
      return isSnippet || fallback !== undefined ? '${home}' : whole;
    if (isSnippet && /^(?:PWD|cwd|workspaceRoot|CLAUDE_PROJECT_DIR)$/.test(name ?? '')) return '${project}';
    if (/^(?:\/|pathSeparator)$/.test(braced ?? '')) return '/';
    if (!name)
      return /^[\w.-]+:|^file$/.test(prefix ?? braced)
        ? declare.input(nameFor(whole, site), { description: `In place of ${whole}` }, whole)
        : whole;
    if (!isExplicit && !isTemplate && fallback === undefined && name !== name.toUpperCase() && site.kind !== 'url')
      return whole;

    const isDoubtful = bare || (!isExplicit && !isTemplate && fallback === undefined);
    if (isDoubtful && asWritten) {
      declare.tell('ambiguous', `${site.server}: ${whole} is written as text, because of --force.`);
      return whole;
    }
    if (isDoubtful)
      declare.tell(
        'ambiguous',
        `${site.server}: ${whole} is read as the variable ${name}, as some clients would. If it is meant as text, add --force.`,
      );
    if (isTemplate && fallback === undefined && !declare.isDeclared(name) && !plain.includes(name))
      return `\${${name}}`;
    return declare.input(name, { fromEnv: true, default: fallback, description: `The variable ${name}` });
  });
}

/** A text with an input in place of each of its placeholders. */
export function withoutPlaceholders(text: string, site: Site, declare: Declarations): string {
  // Blanked at the same length, so that a reference is neither a placeholder nor part of one.
  const literal = text.replaceAll(/\$\{[^}]{0,256}\}/g, (each) => '\0'.repeat(each.length));
  const [head = '', key] = (site.kind === 'arg' && /^(--?[\w-]+|[A-Za-z_]\w*)(?:=|: ?(?!\/\/|\\))/.exec(literal)) || [];
  const own = key ? { ...site, name: key } : site;
  const value = literal.slice(head.length);
  const spans = placeholdersIn(value, own.name).filter(({ start, end }) => !value.slice(start, end).includes('\0'));
  const host = spans.length === 0 && site.exampleHosts && exampleHostIn(value, site.exampleHosts.hasCredential);
  if (host) spans.push(host);
  const described = (
    site.exampleHosts ? describedValuesIn(literal).filter(({ start }) => start >= head.length) : []
  ).map(({ start, end }) => ({ start: start - head.length, end: end - head.length }));
  for (const span of site.exampleHosts ? [...describedValuesIn(value), ...described] : []) {
    const overlapping = spans.filter(({ start, end }) => start < span.end && span.start < end);
    if (overlapping.every(({ start, end }) => start >= span.start && end <= span.end))
      spans.splice(
        0,
        spans.length,
        ...[...spans.filter((each) => !overlapping.includes(each)), span].sort((a, b) => a.start - b.start),
      );
  }
  if (spans.length === 0) return text;

  // A variable that is one word is asked for whole, so that its exported value can answer it.
  const isVariable = own.kind === 'env' || (key !== undefined && /^[A-Z][A-Z0-9_]*$/.test(key));
  const outside = splice(
    value,
    spans.map((span) => ({ ...span, insert: '' })),
  );
  const isPath = /^(?:[A-Za-z]:)?[\\/]/.test(value) && !/[,:;]/.test(outside.replace(/^[A-Za-z]:/, ''));
  // A remark after a placeholder is not part of the value.
  const remark = /^\W*\([^()]*\)\W*$/.exec(outside)?.[0] ?? '';
  const isWhole =
    remark !== '' ||
    (!/[\s"\0]|^[^:]*=.*;|;.*=/.test(outside) &&
      (isVariable || (site.kind === 'url' ? !value.includes('://') : isPath)));
  const splices = (isWhole ? [{ start: 0, end: value.length }] : spans).map(({ start, end }) => {
    const example = value.slice(start, end);
    // In `?key=...` or `"Authorization": "Bearer ..."`, the word before it says what it is.
    const label = /([\w-]+)"?\s*[=:]\s*"?(?:Bearer |Basic )?$/.exec(value.slice(0, start))?.[1] ?? own.name;
    const name =
      isWhole && isVariable && /^[A-Za-z_]\w*$/.test(own.name) ? own.name : nameFor(example, { ...own, name: label });
    const words = example.replace(/^[<[{]+|[>\]}]+$/g, '');
    const isSecret =
      [label, words, name].some((each) => isSecretName(each) && !/[\\/]/.test(example)) ||
      /:\/\/[^/]*:[^/]*@/.test(example) ||
      /\/\/[^/]*:$/.test(value.slice(0, start));
    const input: Input = {
      description: /^[<[].* .*[>\]]$/.test(example)
        ? words
        : `In place of ${example}${example === value || isSecret ? '' : ` in ${redact(text)}`}`,
      ...(isSecret && { secret: true }),
      ...(/\boptional\b/i.test(example.replaceAll('_', ' ')) && { required: false }),
      ...(isWhole && isVariable && !isSecret && { fromEnv: true }),
    };
    return { start: head.length + start, end: head.length + end, insert: declare.input(name, input, example) };
  });
  return splice(text, splices);
}

/** A README leaves a value blank for the user to fill in, or because the server can do without. */
export function declareInputForBlank(site: Site, declare: Declarations): string {
  const name = site.kind === 'env' && /^[A-Za-z_]\w*$/.test(site.name) ? site.name : nameFor('', site);
  const secret = isSecretName(site.name) || undefined;
  const how = secret ? `export ${name}` : `add --input ${name}=VALUE`;
  declare.tell('ambiguous', `${site.server}: ${site.name} is empty in the snippet. It stays empty unless you ${how}.`);
  return declare.input(name, { secret, default: '', description: 'Empty in the snippet' });
}

const filler =
  /^(?:your|my|here|insert|replace|paste|enter|put|with|me|the|an?|goes|optional|x{3,}|to|absolute|full|example|com)$/i;
const generic =
  /^(?:(?:API|ACCESS|AUTH|BEARER|PERSONAL|SECRET|CLIENT)_?)*(?:KEY|TOKEN|SECRET|PASSWORD|PAT|AUTHORIZATION)?$/;

/** Picks an input's variable name: from the placeholder if that is specific, else from its key, flag or server. */
export function nameFor(example: string, { name, server, kind }: Site): string {
  const wordsOf = (text: string): string[] =>
    text
      .replaceAll(/([a-z])([A-Z])/g, '$1_$2')
      .replace(/(?<=[A-Za-z])123\d*\W*$/, '')
      .split(/[^A-Za-z0-9]+/)
      .filter((word) => word && !filler.test(word));
  const asName = (words: string[]): string => words.slice(0, 5).join('_').toUpperCase();
  const isMasked = /\*\*\*|\.\.\.|…|xxx|:\/\/|^\$|^\{file/i.test(example);
  const isPath = /[\\/]/.test(example) && !isMasked;
  const lastWords = wordsOf(example)
    .filter((word) => !/^(?:.|path|users|home|username)$/i.test(word))
    .slice(-2);
  const pathWords = lastWords.length > 1 ? lastWords : [...lastWords, 'path'];
  const fromExample = isMasked ? '' : asName(isPath ? pathWords : wordsOf(example));
  const fromPlace = asName(wordsOf(name.replace(/^x-/i, '')).filter((word) => word.length > 1));
  const specific = (isPath ? [fromPlace, fromExample] : [fromExample, fromPlace]).find(
    (each) => !generic.test(each) && each !== 'PATH',
  );
  if (specific) return specific.replace(/^\d/, '_$&');
  // A bare API_KEY or TOKEN in the shell may be for something else.
  if (kind === 'header') return headerVariable(server, name);
  return headerVariable(server, example.includes('://') ? 'URL' : fromExample || fromPlace || 'VALUE');
}
