import type { core } from 'zod/mini';
import { nearest } from '../formats/nearest.ts';
import { compact, isEmpty, isMap, type Json, type JsonMap, type Key, leaves, valueAt } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { findInput } from './inputs.ts';
import type { Server } from './schema.ts';
import { type Manifest, manifestSchema, toolTables, validKeys, whenSchema } from './schema.ts';
import { conditionsIn, settingsIn } from './when.ts';

interface Problem {
  path: Key[];
  message: string;
}

/** `place` describes where a key is in the source, for error messages. */
export function validateManifest(value: JsonMap, place: (path: Key[]) => string): Manifest {
  const servers = isMap(value.mcpServers) ? value.mcpServers : {};
  const lists = Object.entries(servers).flatMap(([name, server]) => {
    const list = listAlternatives(server);
    return list
      ? [{ name, list, first: isMap(server) ? compact({ ...server, alternatives: undefined }) : (list[0] ?? {}) }]
      : [];
  });
  if (lists.length === 0) return validateOne(value, place);
  const firsts = { ...servers, ...Object.fromEntries(lists.map(({ name, first }) => [name, first])) };
  const withEach = lists.map(({ name, list }) => {
    const placeOf =
      (at: number) =>
      (path: Key[]): string =>
        place(path[1] === name && Array.isArray(servers[name]) ? path.toSpliced(2, 0, at) : path);
    const read = list.map(
      (server, at) =>
        validateOne({ ...value, mcpServers: { ...firsts, [name]: server } }, placeOf(at)).mcpServers?.[name] as Server,
    );
    return { name, alternatives: read };
  });
  const manifest = validateOne({ ...value, mcpServers: firsts }, place);
  const lifted = withEach.map(({ name, alternatives: all }) => {
    // If all its alternatives are disabled, the flag moves to the server itself.
    const isOff = all.every(({ disabled }) => disabled);
    const alternatives = isOff ? all.map(({ disabled: _, ...each }) => each) : all;
    const disabled = isOff || valueAt(servers, [name, 'disabled']);
    return [name, compact({ ...(manifest.mcpServers?.[name] as JsonMap), when: undefined, disabled, alternatives })];
  });
  return { ...manifest, mcpServers: { ...manifest.mcpServers, ...Object.fromEntries(lifted) } };
}

/** A server's alternatives. A single server with a platform or input condition counts as a list of one. */
function listAlternatives(server: Json): Json[] | undefined {
  const list = isMap(server) ? server.alternatives : server;
  if (Array.isArray(list)) return list;
  return (valueAt(server, ['when', 'platform']) ?? valueAt(server, ['when', 'input'])) === undefined
    ? undefined
    : [server];
}

function validateOne(value: JsonMap, place: (path: Key[]) => string): Manifest {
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

export function isWebAddress(text: string): boolean {
  return /^https?:\/\/[^\s/]\S*$/.test(text) && URL.canParse(text);
}

function settingFault(value: Json): string | undefined {
  if (!isMap(value)) return undefined;
  const { $add, $value, when, ...others } = value;
  if (!isEmpty(others) || ($add === undefined) === ($value === undefined))
    return 'takes either "$add" or "$value", and no other key except "when"';
  if ($add !== undefined && !Array.isArray($add)) return 'needs a list under "$add"';
  return whenSchema.safeParse(when ?? {}).success ? undefined : 'has a "when" that is not {client, platform, input}';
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
      const part = String(path.length <= 2 ? (path[0] ?? '') : path[2]);
      const valid = validKeys[path[0] === 'mcpServers' && path.length > 3 ? 'overrides' : part] ?? [];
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
    // A URL that contains a reference or a placeholder is checked after that is filled in.
    if (server.url && !/[$<{[]|^[A-Z_]+$|your|YOUR/.test(server.url) && !isWebAddress(server.url))
      report(['url'], 'has a url that is not valid: it must start with http:// or https://');
    const foreign = isRemote ? (['args', 'env', 'secrets', 'envFileFlag', 'cwd'] as const) : (['headers'] as const);
    for (const key of foreign) {
      if (Object.keys(server[key] ?? {}).length > 0)
        report([key], `has ${isRemote ? 'a url' : 'a command'}, so it takes no "${key}"`);
    }
    if (server.type && (server.type === 'stdio') === isRemote) {
      report(['type'], `of type ${server.type} needs ${isRemote ? '"command"' : '"url"'}`);
    }
    for (const [id, override] of Object.entries(server.clients ?? {})) {
      const misplaced = [isRemote ? 'command' : 'url', ...foreign].find((key) => override && key in override);
      if (misplaced)
        report(
          ['clients', id, misplaced],
          `has ${isRemote ? 'a url' : 'a command'}, so a client override cannot set "${misplaced}"`,
        );
    }
    if (server.envFileFlag && !server.envFile) report(['envFileFlag'], 'has "envFileFlag" but no "envFile"');
  }
  for (const key of toolTables) {
    for (const name of Object.keys(manifest[key] ?? {}).filter((each) => !Object.hasOwn(servers, each)))
      problems.push({ path: [key, name], message: `${key} names "${name}", which is not in mcpServers.` });
  }
  for (const [name, input] of Object.entries(manifest.inputs ?? {})) {
    if (input.default !== undefined && input.choices?.includes(input.default) === false)
      problems.push({
        path: ['inputs', name, 'default'],
        message: `the default of the input "${name}" is not one of its choices.`,
      });
  }
  for (const [at, check] of (manifest.checks ?? []).entries()) {
    if ([check.http, check.tcp, check.command, check.file].filter(Boolean).length === 1) continue;
    problems.push({
      path: ['checks', at],
      message: `the check "${check.name}" needs one of: http, tcp, command, file.`,
    });
  }
  for (const [name, wanted] of conditionsIn(manifest).flatMap(({ input = {} }) => Object.entries(input))) {
    const input = findInput(manifest, name);
    const odd = [wanted].flat().find((answer) => answer !== '' && input?.choices?.includes(answer) === false);
    const cause = !input ? 'is not under "inputs"' : input.secret ? 'is a secret' : odd && `has no choice "${odd}"`;
    if (cause)
      problems.push({ path: ['inputs', name], message: `a "when" names the input "${name}", which ${cause}.` });
  }
  const { rules, settings = {} } = manifest;
  for (const { path, value } of Object.entries(settings).flatMap(([id, own]) =>
    settingsIn(own).map((each) => ({ ...each, path: ['settings', id, ...each.path] })),
  )) {
    const fault = settingFault(value);
    if (fault) problems.push({ path, message: `${path.join('.')} ${fault}.` });
  }
  if (
    typeof rules === 'object' &&
    (rules.file === undefined) === (rules.text === undefined) &&
    (rules.file || !rules.clients)
  )
    problems.push({ path: ['rules'], message: 'rules needs either "file" or "text".' });
  for (const path of leaves(settings, ['settings']).filter((each) => valueAt(manifest as Json, each) === null))
    problems.push({ path, message: `${path.join('.')} is null, which not every client's file can hold.` });
  if (
    !(
      ['mcpServers', 'hooks', 'rules', 'skills', 'files', 'settings', 'downloads', 'include', 'profiles'] as const
    ).some((key) => manifest[key])
  ) {
    problems.push({
      path: [],
      message: 'there is nothing to set up: no "mcpServers", "hooks", "rules", "skills" or "settings".',
    });
  }
  return problems;
}
