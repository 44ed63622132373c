import { linkOwner } from '../clients/add-command.ts';
import { errorOf, note, type Staged, staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { validateManifest } from '../manifest/parse.ts';
import { memoryManifest } from '../memory/memory.ts';
import { requestAgain, type SetupRequest } from '../resolve/requests.ts';
import { interpret } from '../sources/interpret.ts';
import { type Loaded, loadedFrom, loadManifestFile, loadNearestManifest } from '../sources/load.ts';
import { readPaste } from '../sources/paste.ts';
import { setupLabel } from '../store/setups.ts';
import type { Setup, State } from '../store/state.ts';

/** The manifest that an argument names; with none, the nearest mcprig.json, if there is one. `readInput` supplies the text for `-`. */
export async function loadManifest(
  host: Host,
  given: string | undefined,
  readInput: () => Promise<string>,
  state?: State,
): Promise<Loaded | undefined> {
  if (given === undefined) return loadNearestManifest(host, state);
  if (given === '-')
    return { ...loadedFrom(host, await readPaste(await readInput(), 'standard input'), host.cwd), piped: true };
  if (linkOwner(given)) return loadedFrom(host, await readPaste(given, 'the link'), host.cwd);
  if (/^https?:\/\//.test(given)) return (await import('../sources/url.ts')).loadManifestUrl(host, given);
  return given.startsWith('builtin:') ? loadBuiltin(host, given) : loadManifestFile(host, given, undefined, state);
}

/** The same manifest with its only server under another name. */
export function withServerName(host: Host, loaded: Loaded, name: string): Loaded {
  const { written, style, notices, folder, piped } = loaded;
  const [old, another] = Object.keys(written.mcpServers ?? {});
  if (old === undefined || another !== undefined)
    throw usageFailure('A name can be given only to a text with one server.', 'Leave the name out.');
  const tables = (['mcpServers', 'allowTools', 'denyTools', 'onlyTools'] as const).flatMap((key) =>
    written[key]?.[old] ? [[key, { [name]: written[key][old] }]] : [],
  );
  const manifest = validateManifest({ ...written, ...Object.fromEntries(tables) }, () => 'mcprig add');
  return { ...loadedFrom(host, { manifest, style, diagnostics: notices }, folder), piped };
}

/** Every set-up that is remembered, at the run's scope, with its manifest read again. */
export async function rememberedRequests(context: Context): Promise<Staged<SetupRequest[]>> {
  const { host, state, options } = context;
  const remembered = state.setups.filter((setup) => (options.scope ?? setup.scope) === setup.scope);
  const isDeletedWorktree = ({ repository, project = '' }: Setup): boolean =>
    repository !== undefined && context.exists(repository) && !context.exists(project);
  if (remembered.length === 0)
    return { value: [], diagnostics: [note('info', 'nothing-set-up', 'Nothing has been set up on this machine.')] };
  return staged<SetupRequest>(
    await Promise.all(
      remembered
        .filter((setup) => !isDeletedWorktree(setup))
        .map(async (setup) => {
          const { scope, project = '', source, id } = setup;
          if (scope !== 'user' && !context.exists(project)) {
            const label = setupLabel(host, setup);
            return note(
              'warn',
              'project-gone',
              `The project of "${label}", ${tilde(host, project)}, is gone. If it has moved, run mcprig there. To forget it, run: mcprig remove ${label} --force`,
            );
          }
          try {
            return await requestAgain(
              context,
              setup,
              source?.startsWith('builtin:') ? loadBuiltin(host, source) : undefined,
            );
          } catch (error) {
            return errorOf(error, { setup: id });
          }
        }),
    ),
  );
}

function loadBuiltin(host: Host, source: string): Loaded {
  if (source !== 'builtin:memory') throw usageFailure(`There is no ${source}.`, 'Built in: builtin:memory.');
  const written = validateManifest(JSON.parse(memoryManifest.text), () => source);
  return {
    ...interpret(written, { style: 'manifest' }),
    written,
    style: 'manifest',
    notices: [],
    rules: memoryManifest.rules,
    source,
    folder: host.home,
  };
}
