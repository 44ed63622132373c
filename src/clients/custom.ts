import type { CustomClient, Manifest } from '../manifest/schema.ts';
import type { Client } from './client.ts';
import type { PathContext } from './paths.ts';
import { clientById, clients } from './registry.ts';

// Clients declared in manifests. They are added to the global client list for one command or one library call.

export function addCustomClients(declared: Manifest['customClients']): void {
  for (const [id, custom] of Object.entries(declared ?? {})) {
    const at = clients.findIndex((client) => client.id === id);
    // A built-in client with the same id wins, since a later mcprig version may add it.
    if (at === -1) clients.push(customClient(id, custom));
    else if (clients[at]?.isCustom) clients[at] = customClient(id, custom);
  }
}

export function forgetCustomClients(): void {
  clients.splice(0, clients.length, ...clients.filter(({ isCustom }) => !isCustom));
}

function customClient(id: string, { like, name = id, user, project, hooks, rules }: CustomClient): Client {
  const {
    dialect,
    format,
    containers,
    listed,
    scaffold,
    rejects,
    safeName,
    oldHandshakeOnly,
    desktop,
    hooks: spelling,
  } = clientById(like);
  const inHome =
    (written: string) =>
    (at: PathContext): string =>
      at.home(written.slice('${home}/'.length));
  return {
    id,
    name,
    dialect,
    format,
    containers,
    listed,
    scaffold,
    rejects,
    safeName,
    oldHandshakeOnly,
    desktop,
    evidence: 'reports',
    isCustom: true,
    detect: { paths: (at) => [inHome(user.split('/').length > 2 ? user.replace(/\/[^/]*$/, '') : user)(at)] },
    files: { user: inHome(user), ...(project && { project: (at) => at.root(project) }) },
    hooks:
      hooks && spelling
        ? { ...spelling, files: { user: inHome(hooks) }, alsoRuns: undefined, advice: undefined }
        : undefined,
    rules: rules ? { files: { user: inHome(rules) } } : undefined,
  };
}
