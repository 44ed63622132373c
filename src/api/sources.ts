import { errorOf, note, type Staged, staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { parseManifest } from '../manifest/parse.ts';
import { memoryManifest } from '../memory/memory.ts';
import { requestAgain, type SetupRequest } from '../resolve/requests.ts';
import { withoutLiterals } from '../secrets/literals.ts';
import { type Loaded, loadManifestFile, loadManifestStream, loadNearestManifest } from '../sources/load.ts';
import { setupLabel } from '../store/setups.ts';

/** The manifest that an argument names; with none, the nearest mcprig.json, if there is one. */
export async function loadManifest(
  host: Host,
  given: string | undefined,
  stdin: () => AsyncIterable<Buffer>,
): Promise<Loaded | undefined> {
  if (given === undefined) return loadNearestManifest(host);
  if (given === '-') return loadManifestStream(host, stdin());
  return given.startsWith('builtin:') ? loadBuiltin(host, given) : loadManifestFile(host, given);
}

/** Every set-up that is remembered, at the run's scope, with its manifest read again. */
export function rememberedRequests(context: Context): Staged<SetupRequest[]> {
  const { host, state, options } = context;
  const remembered = state.setups.filter((setup) => (options.scope ?? setup.scope) === setup.scope);
  if (remembered.length === 0)
    return { value: [], diagnostics: [note('info', 'nothing-set-up', 'Nothing has been set up on this machine.')] };
  return staged<SetupRequest>(
    remembered.map((setup) => {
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
        return requestAgain(context, setup, source?.startsWith('builtin:') ? loadBuiltin(host, source) : undefined);
      } catch (error) {
        return errorOf(error, { setup: id });
      }
    }),
  );
}

function loadBuiltin(host: Host, source: string): Loaded {
  if (source !== 'builtin:memory') throw usageFailure(`There is no ${source}.`, 'Built in: builtin:memory.');
  return {
    ...withoutLiterals(parseManifest(memoryManifest.text, source)),
    rules: memoryManifest.rules,
    source,
    folder: host.home,
  };
}
