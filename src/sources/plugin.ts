import path from 'node:path';
import type { PluginFormat, PluginOption } from '../clients/plugin-formats.ts';
import { marketplaceFiles, pluginFormats } from '../clients/plugin-formats.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { compact, isEmpty, isMap, unique, uniqueBy, valueAt } from '../formats/value.ts';
import { plural, printable } from '../formats/words.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { note, toDiagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists, namesIn } from '../host/read.ts';
import { referenceTo } from '../manifest/inputs.ts';
import { validateManifest } from '../manifest/parse.ts';
import { joinParts } from '../manifest/parts.ts';
import type { Hook, Manifest } from '../manifest/schema.ts';
import { isSecretName } from '../secrets/recognise.ts';
import type { WrittenManifest } from './paste.ts';
import { readPaste } from './paste.ts';
import { findPluginFormat, pluginSkills, readPluginJson, readPluginText, withVariables } from './plugin-files.ts';
import { withoutPastedApprovals } from './provenance.ts';
import type { SkillRules } from './skills.ts';
import { readTree, treePath } from './tree.ts';

// A client's plugin as a manifest.

interface Plugin {
  host: Host;
  name: string;
  root: string;
  format: PluginFormat;
  /** Its manifest, with what its marketplace adds. */
  fields: JsonMap;
  options: PluginOption[];
  warn: (message: string) => void;
}

export async function readPlugin(
  host: Host,
  { name, folder: root, entry }: { name: string; folder: string; entry?: JsonMap },
  rules: SkillRules,
): Promise<WrittenManifest> {
  const format = findPluginFormat(root) ?? pluginFormats[0];
  const fields = {
    ...entry,
    ...(readPluginJson(host, root, format.manifest) as JsonMap),
    ...(entry?.strict === false && entry),
  };
  const diagnostics: Diagnostic[] = [];
  const warn = (message: string): void => void diagnostics.push(note('warn', 'setting-dropped', `${name}: ${message}`));
  const plugin = { host, name, root, format, fields, options: format.options(fields), warn };

  // Several entries of a marketplace may share one folder, each with some of its skills.
  const named = pathsIn(fields.skills);
  const isSelection = entry?.skills !== undefined && exists(path.join(root, marketplaceFiles[0] as string));
  const usual =
    named.length > 0 || exists(path.join(root, 'skills'))
      ? ['skills']
      : ['.', ...namesIn(root)].filter((each) => exists(path.join(root, each, 'SKILL.md')));
  const skills = pluginSkills(host, root, isSelection ? named : [...usual, ...named], rules);
  const servers = await readServers(plugin);
  const [hooks, files, context] = [readHooks(plugin), readParts(plugin), readContext(plugin)];
  const { id, name: client } = format.client;
  const parts = {
    ...servers.value,
    inputs: {
      ...servers.value.inputs,
      ...Object.fromEntries(plugin.options.map((option) => [option.name, option.input])),
    },
    hooks,
    skills: skills.value,
    files: isEmpty(files) ? undefined : { [id]: files },
    rules: context && { clients: { [id]: { text: context } } },
  };
  for (const other of format.others.filter((each) => fields[each] ?? exists(path.join(root, each))))
    warn(`its ${other} ${other.endsWith('s') ? 'are' : 'is'} left out. Only ${client}'s own installer sets that up.`);
  const found = Object.entries(parts).filter(([, value]) => value && !isEmpty(value as Json));
  const all = [...skills.diagnostics, ...servers.diagnostics, ...diagnostics];
  if (found.every(([key]) => key === 'inputs'))
    throw usageFailure(
      [
        `The plugin ${name} has no server, skill, hook, command or subagent.`,
        ...all.map(({ message }) => message),
      ].join('\n'),
      `Install it with ${client}'s own plugin command.`,
      'invalid-manifest',
    );
  const manifest = validateManifest({ name, ...(Object.fromEntries(found) as JsonMap) }, () => `the plugin ${name}`);

  const counts = {
    server: Object.keys(manifest.mcpServers ?? {}).length,
    skill: skills.value.length,
    hook: hooks.length,
  };
  const summary = Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? [plural(count, noun)] : []));
  const own = [
    ...unique(Object.keys(files).map((file) => (file.startsWith('agents/') ? 'subagents' : 'commands'))),
    ...(context ? ['instructions'] : []),
  ];
  const told = [
    `Read as the ${client} plugin ${name}${summary.length > 0 ? `: ${summary.join(', ')}` : ''}.`,
    ...(hooks.length > 0
      ? [
          `Its hooks go only to clients that pass them the same input: ${format.hooksFor.map((each) => each.name).join(', ')}.`,
        ]
      : []),
    ...(own.length > 0 ? [`Its ${own.join(' and ')} go only to ${client}, which they were written for.`] : []),
  ];
  return { manifest, style: 'snippet', diagnostics: [note('info', 'recognised', told.join(' ')), ...all] };
}

function pathsIn(value: Json | undefined): string[] {
  return [value].flat().filter((each) => typeof each === 'string');
}

/** Reads the tables for `key`: the default file, then those the manifest inlines or lists. Each may omit `key`. */
function tablesAt({ host, root, fields, warn }: Plugin, key: string, usual: string | undefined): JsonMap[] {
  const sources = [usual ?? [], fields[key] ?? []].flat();
  return uniqueBy(sources, (each) => (typeof each === 'string' ? treePath(each) : JSON.stringify(each))).flatMap(
    (source) => {
      if (typeof source === 'string' && !source.endsWith('.json')) {
        warn(`${printable(source)} is left out, since it is not a JSON file.`);
        return [];
      }
      const whole = typeof source === 'string' ? readPluginJson(host, root, source) : source;
      return [valueAt(whole, [key]) ?? whole].filter(isMap);
    },
  );
}

function buildPluginVariables({ format, options }: Plugin): Record<string, string> {
  return {
    ...format.variables,
    ...Object.fromEntries(options.map(({ name, reference }) => [reference, referenceTo(name)])),
  };
}

/** The variables that say where the plugin is, as its programs expect them. */
function listFolderVariables({ format }: Plugin): [string, string][] {
  return Object.entries(format.variables).filter(([, value]) => value === '${manifestDir}' || value === '${dataDir}');
}

/** Each server is read as if it had been pasted, and separately, so that a bad one does not block the others. */
async function readServers(plugin: Plugin): Promise<Staged<Manifest>> {
  const entries: JsonMap = Object.assign({}, ...tablesAt(plugin, 'mcpServers', plugin.format.servers));
  const given = Object.fromEntries([
    ...listFolderVariables(plugin).filter(([name]) => name === name.toUpperCase()),
    ...plugin.options.flatMap(({ name, variable, isForServers }) =>
      isForServers ? [[variable, referenceTo(name)]] : [],
    ),
  ]);
  const [parts, diagnostics]: [Manifest[], Diagnostic[]] = [[], []];
  for (const [name, written] of Object.entries(entries)) {
    if (!isMap(written)) continue;
    const entry = withVariables(written, buildPluginVariables(plugin), (inner) => `\${${inner}}`) as JsonMap;
    const server = entry.command ? { ...entry, env: { ...given, ...(entry.env as JsonMap) } } : entry;
    try {
      const read = withoutPastedApprovals(
        await readPaste(JSON.stringify({ mcpServers: { [name]: server } }), `the server ${name}`),
      );
      parts.push(read.manifest);
      diagnostics.push(...read.diagnostics.filter(({ code }) => code !== 'recognised'));
    } catch (error) {
      plugin.warn(`${toDiagnostic(error).message} That server is skipped.`);
    }
  }
  return { value: joinParts(parts), diagnostics };
}

function readHooks(plugin: Plugin): Hook[] {
  const { format, warn } = plugin;
  const handlers = tablesAt(plugin, 'hooks', 'hooks/hooks.json')
    .flatMap((table) => Object.entries(table))
    .flatMap(([event, groups]) =>
      [groups]
        .flat()
        .filter(isMap)
        .flatMap(({ matcher, hooks }) =>
          [hooks]
            .flat()
            .filter(isMap)
            .map((handler) => ({ event, matcher, handler })),
        ),
    );
  if (handlers.length > 0 && plugin.host.platform === 'win32') {
    warn('its hooks are left out, since they need a POSIX shell.');
    return [];
  }
  return handlers.flatMap(({ event, matcher, handler }): Hook[] => {
    const { command, timeout, async, type } = handler;
    // Only the plugin's own client understands "if". Without it the hook would always run, so the hook is skipped.
    if (typeof command !== 'string' || handler.if !== undefined) {
      warn(
        `its ${printable(event)} hook is left out, since it ${handler.if ? 'has an "if"' : `is of the type "${printable(String(type))}"`}.`,
      );
      return [];
    }
    const general = Object.entries(format.client.hooks?.events ?? {}).find(([, own]) => own === event)?.[0];
    const pattern = typeof matcher === 'string' && matcher !== '' && matcher !== '*' ? matcher : undefined;
    return [
      compact({
        event: general ?? 'stop',
        command: 'env',
        args: hookArguments(plugin, handler),
        matcher: pattern,
        timeout: typeof timeout === 'number' ? format.hookSeconds(timeout) : undefined,
        async: async === true || undefined,
        statusMessage: handler.statusMessage,
        when: { client: (general ? format.hooksFor : [format.client]).map(({ id }) => id) },
        clients: { [format.client.id]: compact({ event, matcher: pattern }) },
      }) as unknown as Hook,
    ];
  });
}

/** The plugin's folders and options reach a hook as variables, so that its shell takes them as text. */
function hookArguments(plugin: Plugin, { command, args }: JsonMap): string[] {
  const options = plugin.options.filter(({ input, variable }) => !input.secret && !isSecretName(variable));
  const variables = [
    ...listFolderVariables(plugin),
    ...options.map(({ name, variable }) => [variable, referenceTo(name)]),
  ].map((pair) => pair.join('='));
  if (Array.isArray(args))
    return [...variables, ...(withVariables([command as string, ...args], buildPluginVariables(plugin)) as string[])];
  const inShell = Object.fromEntries([
    ...Object.entries(plugin.format.variables).flatMap(([name, value]) =>
      value === '/' ? [[name, value]] : value === '${workspaceFolder}' ? [[name, `\${=${name}:-$PWD}`]] : [],
    ),
    ...plugin.options.map(({ reference, variable }) => [reference, `\${=${variable}}`]),
  ]);
  return [...variables, 'sh', '-c', withVariables(command as string, inShell) as string];
}

/** The plugin's commands and subagents, as a map from the path in the client's folder to the path in the plugin. */
function readParts({ host, name, root, format, fields }: Plugin): Record<string, string> {
  const pairs = Object.entries(format.parts).flatMap(([part, { ending, isNamespaced }]) => {
    const named = pathsIn(fields[part]).map(treePath);
    return (named.length > 0 ? named : [part])
      .filter((each) => exists(path.resolve(root, each)))
      .flatMap((source) =>
        Object.keys(readTree(host, root, [source]))
          .filter((file) => file.endsWith(ending) && path.basename(file) !== 'README.md')
          .map((file) => [
            path.posix.join(part, isNamespaced ? name : '', path.posix.relative(source, file) || path.basename(file)),
            file,
          ]),
      );
  });
  return Object.fromEntries(pairs);
}

/** The plugin's instructions, with `@./` imports made absolute so that they still point into the plugin. */
function readContext({ host, root, format, fields }: Plugin): string | undefined {
  const texts = pathsIn(format.context?.(fields)).flatMap((file) => readPluginText(host, root, file) ?? []);
  return (
    texts
      .join('\n\n')
      .replaceAll(/^@\.\//gm, () => `@${root}/`)
      .trim() || undefined
  );
}
