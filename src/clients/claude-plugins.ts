import { isMap, type Json, valueAt } from '../formats/value.ts';
import type { ByScope, Look, PluginServer } from './client.ts';
import type { PathContext } from './paths.ts';

/** The servers of Claude Code's plugins that are installed for the user, or for this project. */
export async function pluginServers(
  at: PathContext,
  look: Look,
  folder: string,
  settings: ByScope,
): Promise<PluginServer[]> {
  const installed = await look(at.join(folder, 'installed_plugins.json'), 'json', ['plugins']);
  const strongestFirst = at.root() === '.' ? [settings.user] : [settings.local, settings.project, settings.user];
  const found: PluginServer[] = [];
  for (const [id, installations] of Object.entries(isMap(installed) ? installed : {})) {
    const { installPath, scope } =
      [installations]
        .flat()
        .filter(isMap)
        .find(({ projectPath }) => !projectPath || projectPath === at.root()) ?? {};
    if (typeof installPath !== 'string') continue;
    const switches = await Promise.all(
      strongestFirst.map((file) => look(file?.(at) as string, 'json', ['enabledPlugins', id])),
    );
    const common = {
      plugin: id,
      scope: scope === 'project' || scope === 'local' ? scope : 'user',
      isOn: Boolean(switches.find((each) => each !== undefined)),
    } as const;
    for (const [name, { file, value }] of await serversIn(at, look, installPath))
      found.push({ ...common, name: `plugin:${id.split('@')[0]}:${name}`, file, value });
  }
  return found;
}

/** A plugin declares servers in its `.mcp.json`, in its manifest, or in files that the manifest refers to. */
async function serversIn(
  at: PathContext,
  look: Look,
  plugin: string,
): Promise<Map<string, { file: string; value: Json }>> {
  const manifest = at.join(plugin, '.claude-plugin/plugin.json');
  const servers = new Map<string, { file: string; value: Json }>();
  for (const source of ['.mcp.json', (await look(manifest, 'json', ['mcpServers'])) ?? []].flat()) {
    const file = typeof source === 'string' ? at.join(plugin, source) : manifest;
    const whole = typeof source === 'string' ? await look(file, 'json', []) : source;
    const entries = valueAt(whole, ['mcpServers']) ?? whole;
    for (const [name, value] of Object.entries(isMap(entries) ? entries : {}))
      if (isMap(value)) servers.set(name, { file, value });
  }
  return servers;
}
