import type { Scope } from '../manifest/schema.ts';
import type { Client } from './client.ts';
import type { PathContext } from './paths.ts';

/** These keep their settings apart from their servers. */
const settingsFiles: Record<string, (client: Client, scope: Scope, at: PathContext) => string | undefined> = {
  'claude-code': (client, scope, at) => client.allow?.files?.[scope]?.(at),
  copilot: (client, scope, at) => (scope === 'user' ? besideServers(client, scope, at) : undefined),
  ...{ vscode: besideServers, 'vscode-insiders': besideServers, vscodium: besideServers },
};

/** The file that a manifest's `settings` go into. */
export function settingsFile(client: Client, scope: Scope, at: PathContext): string | undefined {
  return (settingsFiles[client.id] ?? serversOf)(client, scope, at);
}

function serversOf({ files }: Client, scope: Scope, at: PathContext): string | undefined {
  return (files[scope] ?? (scope === 'local' ? files.project : undefined))?.(at) || undefined;
}

function besideServers(client: Client, scope: Scope, at: PathContext): string {
  return at.join(serversOf(client, scope, at) as string, '../settings.json');
}
