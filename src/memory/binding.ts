import path from 'node:path';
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
import { Failure } from '../host/failure.ts';
import { gitRoot } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { within } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';
import type { Settings } from './settings.ts';
import {
  existingFolder,
  impliedWorkspace,
  namedWorkspace,
  sharedDefault,
  type Workspace,
  workspaceName,
} from './workspace.ts';

/** Resolves the workspace of one tool call, or returns a request for the client's roots if those are needed first. */
export type Binding = (named: string | undefined, context: ServerContext) => Promise<Workspace | InputRequiredResult>;

const ROOTS_WAIT_MS = 5000;

/** `isOpen` says whether the user has allowed calls to name other projects than the server's own. */
export function bindWorkspace(
  { server }: McpServer,
  era: 'legacy' | 'modern',
  { host, pinned }: Settings,
  isOpen: () => boolean,
): Binding {
  const started = startedIn(host);
  const projectsOf = (roots: { uri: string }[]): Workspace[] => {
    const projects = roots.flatMap(resolveRootFolder).map((folder) => impliedWorkspace(host, folder));
    const usable = projects.filter((project) => project.folder);
    const current = usable.filter(({ folder = '' }) => within(folder, realPath(host.cwd)) !== undefined);
    return usable.length > 0 ? [...current, ...usable] : started;
  };

  let asked: Promise<Workspace[]> | undefined;
  if (era === 'legacy') {
    server.setNotificationHandler('notifications/roots/list_changed', () => {
      asked = undefined;
    });
  }

  /** The projects that this server was started for, the default one first. Outside any project there are none. */
  const ownProjects = async ({ mcpReq }: ServerContext): Promise<Workspace[] | InputRequiredResult> => {
    if (pinned) return [pinned];
    if (era === 'legacy') {
      if (!server.getClientCapabilities()?.roots) return started;
      asked ??= server.listRoots(undefined, { timeout: ROOTS_WAIT_MS }).then(
        ({ roots }) => projectsOf(roots),
        () => started,
      );
      return asked;
    }
    // Since revision 2026-07-28, a server cannot send requests. It returns an input request and is called again.
    const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
    if (!envelope?.[CLIENT_CAPABILITIES_META_KEY]?.roots) return started;
    if (!mcpReq.inputResponses) return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
    const answer = inputResponse(mcpReq.inputResponses, 'roots');
    return projectsOf(answer.kind === 'roots' ? answer.roots : []);
  };

  return async (named, context) => {
    const wanted = named ? namedWorkspace(host, named, pinned) : undefined;
    if (wanted && !wanted.folder) return wanted;
    const own = await ownProjects(context);
    if (!Array.isArray(own)) return own;
    if (!wanted) return own[0] ?? sharedDefault;
    if (own.length === 0 || own.some((project) => containsWorkspace(project, wanted)) || isOpen()) return wanted;
    throw new Failure(
      'memory',
      `${named} is outside the project that this server was started for, ${workspaceName(own[0] as Workspace)}.`,
      'Pass that folder as `workspace`. To allow other projects, the user can run: mcprig memory settings other-workspaces on',
    );
  };
}

/** Whether a workspace is a project, a folder inside it, or another worktree of its repository. */
function containsWorkspace({ project, folder }: Workspace, wanted: Workspace): boolean {
  return wanted.project === project || (folder !== undefined && within(folder, wanted.folder as string) !== undefined);
}

/** The project that the server was started in. A desktop app starts it in its own folder, which is not a project. */
function startedIn(host: Host): Workspace[] {
  const folder = gitRoot(host, host.cwd) ?? realPath(host.cwd);
  const workspace = isApplicationFolder(folder) ? sharedDefault : impliedWorkspace(host, folder);
  return workspace.folder ? [workspace] : [];
}

function isApplicationFolder(folder: string): boolean {
  const system =
    /^(?:\/(?:usr|opt|snap|app|Applications|Library|System)|[a-z]:\\(?:Windows|Program Files[^\\]*))(?:$|[\\/])|\.app\/|\/\.mount_/i;
  return system.test(folder) && !exists(path.join(folder, '.git'));
}

function resolveRootFolder(root: { uri: string }): string[] {
  try {
    return [existingFolder(fileURLToPath(root.uri), 'root')];
  } catch {
    return []; // A remote or deleted root.
  }
}
