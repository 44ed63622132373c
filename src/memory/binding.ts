import { fileURLToPath } from 'node:url';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { gitRoot } from '../host/git.ts';
import { within } from '../host/host.ts';
import { realPath } from '../host/read.ts';
import type { Settings } from './settings.ts';
import { existingFolder, impliedWorkspace, namedWorkspace, sharedDefault, type Workspace } from './workspace.ts';

/** The workspace of one call, or the question that the client must answer first. */
export type Binding = (named: string | undefined, context: ServerContext) => Promise<Workspace | InputRequiredResult>;

const ROOTS_WAIT_MS = 5000;

export function bindWorkspace({ server }: McpServer, era: 'legacy' | 'modern', { host, pinned }: Settings): Binding {
  const started = gitRoot(host, host.cwd);
  const fallback = started ? impliedWorkspace(host, started) : sharedDefault;
  const choose = (roots: { uri: string }[]): Workspace => {
    const projects = roots.flatMap(folderOf).map((folder) => impliedWorkspace(host, folder));
    const usable = projects.filter((project) => project.folder);
    return usable.find(({ folder = '' }) => within(folder, realPath(host.cwd)) !== undefined) ?? usable[0] ?? fallback;
  };

  let asked: Promise<Workspace> | undefined;
  if (era === 'legacy') {
    server.setNotificationHandler('notifications/roots/list_changed', () => {
      asked = undefined;
    });
  }

  return async (named, { mcpReq }) => {
    if (named) return namedWorkspace(host, named, pinned);
    if (pinned) return pinned;
    if (era === 'legacy') {
      if (!server.getClientCapabilities()?.roots) return fallback;
      asked ??= server.listRoots(undefined, { timeout: ROOTS_WAIT_MS }).then(
        ({ roots }) => choose(roots),
        () => fallback,
      );
      return asked;
    }
    // From revision 2026-07-28 a server cannot send requests: it answers with a question, and the client calls again.
    const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
    if (!envelope?.[CLIENT_CAPABILITIES_META_KEY]?.roots) return fallback;
    if (!mcpReq.inputResponses) return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
    const answer = inputResponse(mcpReq.inputResponses, 'roots');
    return choose(answer.kind === 'roots' ? answer.roots : []);
  };
}

function folderOf(root: { uri: string }): string[] {
  try {
    return [existingFolder(fileURLToPath(root.uri), 'root')];
  } catch {
    return []; // A remote or deleted root.
  }
}
