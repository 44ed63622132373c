import path from 'node:path';
import { parseJson } from '../formats/json.ts';
import { TextError } from '../formats/syntax.ts';
import { isEmpty, isMap, type Json, type JsonMap, mapValues, valueAt } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { note } from '../host/diagnostic.ts';
import { type Failure, usageFailure } from '../host/failure.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { exists, namesIn, realPath } from '../host/read.ts';
import { isPath } from '../launch/resolve.ts';
import { validateManifest } from '../manifest/parse.ts';
import type { WrittenManifest } from './paste.ts';
import { readSmallText } from './read-text.ts';

/** An Agent Plugins folder as a manifest: the servers of its `mcp.json`, and its `skills/`. */
export function readPlugin(host: Host, file: string): WrittenManifest {
  const root = path.dirname(file);
  const shown = (name: string): string => tilde(host, path.join(root, name));
  const refuse = (name: string, cause: string): Failure =>
    usageFailure(`${shown(name)}: ${cause}.`, "Correct it, or tell the plugin's author.", 'invalid-manifest');
  const isInside = (relative: string): boolean => within(root, realPath(path.resolve(root, relative))) !== undefined;
  const jsonIn = (name: string): Json | undefined => {
    if (!isInside(name)) throw refuse(name, 'it is a link that leads out of the plugin');
    try {
      return parseJson(readSmallText(host, path.join(root, name)) ?? '').get([]);
    } catch (error) {
      throw error instanceof TextError ? usageFailure(error.in(shown(name)), 'Correct it.', 'invalid-manifest') : error;
    }
  };
  const name = valueAt(jsonIn('plugin.json'), ['name']);
  if (typeof name !== 'string' || !/^(?!.*(?:--|\.\.))[a-z\d](?:[a-z\d.-]{0,62}[a-z\d])?$/.test(name))
    throw refuse('plugin.json', 'its "name" must be up to 64 lower-case letters, digits, dots and hyphens');

  // The specification expands two variables, and only for a local server. Every other `${NAME}` is text.
  const paths: Record<string, string> = { PLUGIN_ROOT: '${manifestDir}', PLUGIN_DATA: '${dataDir}' };
  const converted = (value: Json, known: Record<string, string>): Json => {
    if (typeof value === 'string')
      return value.replaceAll(
        /\$\{([^}]*)\}/g,
        (_, inner) => (valueAt(known, [inner]) as string | undefined) ?? `\${=${inner}}`,
      );
    if (Array.isArray(value)) return value.map((each) => converted(each, known));
    return isMap(value) ? mapValues(value, (each) => converted(each, known)) : value;
  };
  const servers = valueAt(jsonIn('mcp.json'), ['mcpServers']) ?? {};
  if (!isMap(servers)) throw refuse('mcp.json', '"mcpServers" must be an object');
  const mcpServers = mapValues(servers, (server, key): Json => {
    if (!isMap(server) || typeof server.command !== 'string') return converted(server, {});
    const { command, cwd = '.', env = {} } = server;
    const folder = String(cwd).replace(/^\$\{PLUGIN_(?:ROOT|DATA)\}/, '.');
    if (
      (isPath(command) && !(command.startsWith('./') && isInside(command))) ||
      !isInside(folder) ||
      folder.startsWith('~')
    )
      throw refuse('mcp.json', `the command or the cwd of "${key}" leads out of the plugin`);
    const variables = { ...(env as JsonMap), PLUGIN_ROOT: '${PLUGIN_ROOT}', PLUGIN_DATA: '${PLUGIN_DATA}' };
    return { ...(converted({ ...server, cwd, env: variables }, paths) as JsonMap), command: converted(command, {}) };
  });
  const skills = namesIn(path.join(root, 'skills'))
    .map((each) => `skills/${each}`)
    .filter((folder) => exists(path.join(root, folder, 'SKILL.md')));
  if (isEmpty(mcpServers) && skills.length === 0)
    throw refuse('plugin.json', 'the plugin has no server in mcp.json, and no skill in skills/');
  const manifest = validateManifest({ name, mcpServers, ...(skills.length > 0 && { skills }) }, () =>
    shown('mcp.json'),
  );
  const told = `Read as the plugin ${name}: ${plural(Object.keys(mcpServers).length, 'server')}, ${plural(skills.length, 'skill')}.`;
  return { manifest, style: 'manifest', diagnostics: [note('info', 'recognised', told)] };
}
