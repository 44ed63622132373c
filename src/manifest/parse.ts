import type { core } from 'zod/mini';
import type { Document } from '../formats/document.ts';
import { parseJson } from '../formats/json.ts';
import { nearest } from '../formats/nearest.ts';
import { placeOf, TextError } from '../formats/syntax.ts';
import { isMap, type Json, type JsonMap, type Key, valueAt } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { type Manifest, manifestSchema, validKeys } from './schema.ts';

interface Problem {
  path: Key[];
  message: string;
}

/** Reads a manifest as people save and paste it. `label` names it in errors. */
export function parseManifest(source: string, label: string): Manifest {
  try {
    const { document, text } = parsePasted(source);
    const written = keepNumbersAsTyped(document, document.get([]) as JsonMap, []) as JsonMap;
    const values = Object.values(written);
    const isBare =
      values.length > 0 &&
      !Object.hasOwn(written, 'mcpServers') &&
      values.every((value) => isMap(value) && (typeof value.command === 'string' || typeof value.url === 'string'));
    return validateManifest(isBare ? { mcpServers: written } : written, (path) => {
      const inText = isBare ? path.slice(1) : path;
      const offset = document.offsetOf(inText) ?? document.offsetOf(inText.slice(0, -1));
      return offset === undefined ? label : `${label}, ${placeOf(text, offset)}`;
    });
  } catch (error) {
    if (error instanceof TextError)
      throw usageFailure(error.in(label), error.fix ?? 'Correct the manifest.', 'invalid-manifest');
    throw error;
  }
}

export function validateManifest(value: JsonMap, place: (path: Key[]) => string): Manifest {
  const result = manifestSchema.safeParse(value);
  const problems = [
    ...reservedKeys(value, []),
    ...(result.success ? contradictions(result.data) : result.error.issues.flatMap((issue) => describe(issue, value))),
  ];
  if (result.success && problems.length === 0) return result.data;
  const lines = problems.slice(0, 8).map(({ path, message }) => `${place(path)}: ${message}`);
  throw usageFailure(
    lines.join('\n'),
    'Nothing was changed. Correct this, then run the command again.',
    'invalid-manifest',
  );
}

/** Takes a snippet out of a Markdown fence, and gives it the outer braces that a README left off. */
function parsePasted(source: string): { document: Document; text: string } {
  const blank = (part: string): string => part.replaceAll(/[^\r\n]/g, ' ');
  const [, before, body] = /^([\s\S]*?^[ \t]*(?:```|~~~).*\r?\n)([\s\S]*?)^[ \t]*(?:```|~~~)/m.exec(source) ?? [];
  const isFenced = before !== undefined && !/^\s*[{"/]/.test(source);
  if (isFenced && (source.match(/^[ \t]*(?:```|~~~)/gm)?.length ?? 0) > 2) {
    throw new TextError('there is more than one code block', undefined, 'Keep only the block with the servers.');
  }
  const unfenced = isFenced ? blank(before) + body : source;
  if (unfenced.trim() === '') throw new TextError('the manifest is empty', undefined, 'Give it an "mcpServers" block.');
  const hasNoBraces = /^(?:\s|\/\/[^\n]*\n|\/\*[\s\S]*?\*\/)*"/.test(unfenced);
  const text = hasNoBraces ? `{${unfenced}\n}` : unfenced;
  return { document: parseJson(text), text };
}

/** An unquoted `8080` or `1.10` among arguments and variables is meant as that text. */
function keepNumbersAsTyped(document: Document, value: Json, path: Key[]): Json {
  if (typeof value !== 'object' || value === null) return value;
  const holdsTexts =
    path.length > 1 && ['args', 'env', 'headers'].includes(String(path.at(-1))) && path.at(-2) !== 'mcpServers';
  const convert = (child: Json, key: Key): Json =>
    holdsTexts && (typeof child === 'number' || typeof child === 'boolean')
      ? (valueAt(document.peek(path), [key]) as string)
      : keepNumbersAsTyped(document, child, [...path, key]);
  if (Array.isArray(value)) return value.map(convert);
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, convert(child, key)]));
}

function reservedKeys(value: Json, path: Key[]): Problem[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const inner = [...path, Array.isArray(value) ? Number(key) : key];
    if (key !== '__proto__') return reservedKeys(child, inner);
    return [{ path: inner, message: 'the key "__proto__" cannot be used: clients would drop or misread it.' }];
  });
}

function describe(issue: core.$ZodIssue, root: Json): Problem[] {
  const path = issue.path as Key[];
  const subject = path.length === 0 ? 'the manifest' : path.join('.');
  const problem = (message: string): Problem[] => [{ path, message: `${subject} ${message}.` }];
  switch (issue.code) {
    case 'unrecognized_keys': {
      const valid = validKeys[String(path.length <= 2 ? (path[0] ?? '') : path[2])] ?? [];
      return issue.keys.map((key) => {
        const meant = nearest(key, valid);
        const hint = meant ? `Did you mean "${meant}"?` : `Valid keys: ${valid.join(', ')}.`;
        return { path: [...path, key], message: `unknown key "${key}" in ${subject}. ${hint}` };
      });
    }
    case 'invalid_type': {
      const kinds: Record<string, string> = {
        string: 'a string',
        array: 'a list',
        object: 'an object',
        record: 'an object',
      };
      return problem(
        valueAt(root, path) === undefined ? 'is missing' : `must be ${kinds[issue.expected] ?? `a ${issue.expected}`}`,
      );
    }
    case 'invalid_value':
      return problem(`must be one of: ${issue.values.join(', ')}`);
    case 'invalid_key':
      return problem(issue.issues[0]?.message ?? 'is not a valid key');
    default:
      return problem(valueAt(root, path) === undefined ? 'is missing' : issue.message);
  }
}

function contradictions(manifest: Manifest): Problem[] {
  const problems: Problem[] = [];
  const servers = manifest.mcpServers ?? {};
  for (const [name, server] of Object.entries(servers)) {
    const report = (key: Key[], message: string): void => {
      problems.push({ path: ['mcpServers', name, ...key], message: `the server "${name}" ${message}.` });
    };
    const isRemote = server.url !== undefined;
    if (isRemote === (server.command !== undefined)) {
      report([], 'needs either "command" or "url"');
      continue;
    }
    if (server.url && !URL.canParse(server.url)) report(['url'], 'has a url that is not valid');
    if (server.url?.includes('${')) report(['url'], 'has a variable in its url; a secret belongs in "headers"');
    const foreign = isRemote ? (['args', 'env', 'secrets', 'envFileFlag', 'cwd'] as const) : (['headers'] as const);
    for (const key of foreign) {
      if (Object.keys(server[key] ?? {}).length > 0)
        report([key], `has ${isRemote ? 'a url' : 'a command'}, so it takes no "${key}"`);
    }
    if (server.type && (server.type === 'stdio') === isRemote) {
      report(['type'], `of type ${server.type} needs ${isRemote ? '"command"' : '"url"'}`);
    }
    if (server.envFileFlag && !server.envFile) report(['envFileFlag'], 'has "envFileFlag" but no "envFile"');
  }
  for (const name of Object.keys(manifest.allowTools ?? {})) {
    if (Object.hasOwn(servers, name)) continue;
    problems.push({ path: ['allowTools', name], message: `allowTools names "${name}", which is not in mcpServers.` });
  }
  for (const [at, check] of (manifest.checks ?? []).entries()) {
    if ([check.http, check.tcp, check.command, check.file].filter(Boolean).length === 1) continue;
    problems.push({
      path: ['checks', at],
      message: `the check "${check.name}" needs one of: http, tcp, command, file.`,
    });
  }
  if (!manifest.mcpServers && !manifest.hooks && !manifest.rules) {
    problems.push({ path: [], message: 'there is nothing to set up: no "mcpServers", "hooks" or "rules".' });
  }
  return problems;
}
