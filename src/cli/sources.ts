import { attempt, note, type Run } from '../engine/run.ts';
import { type Request, requestAgain, requestsFor } from '../engine/setups.ts';
import { setupLabel } from '../engine/state.ts';
import { interruption, usageFailure } from '../host/failure.ts';
import { absolutePath, type Host, tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { withoutLiterals } from '../manifest/literals.ts';
import { type Loaded, loadManifestFile, loadManifestStream, nearestManifest } from '../manifest/load.ts';
import { parseManifest } from '../manifest/parse.ts';
import { memoryManifest } from '../memory/memory.ts';
import type { Invocation } from './flags.ts';

const builtins: Record<string, { text: string; rules: string }> = { 'builtin:memory': memoryManifest };

/** The manifest that an argument names; with none, the nearest mcprig.json, if there is one. */
export async function loadManifest(host: Host, given: string | undefined): Promise<Loaded | undefined> {
  const source = given ?? nearestManifest(host);
  if (source === undefined) return undefined;
  if (source === '-') {
    host.signal.addEventListener('abort', () => process.stdin.destroy(interruption()));
    return loadManifestStream(host, process.stdin);
  }
  if (!source.startsWith('builtin:')) return loadManifestFile(host, source);
  const builtin = builtins[source];
  if (!builtin) throw usageFailure(`There is no ${source}.`, `Built in: ${Object.keys(builtins).join(', ')}.`);
  return { ...withoutLiterals(parseManifest(builtin.text, source)), rules: builtin.rules, source, folder: host.home };
}

/** The set-ups that `setup` acts on: a manifest's, else all that are remembered, else the user's choice. */
export async function findRequests(
  invocation: Invocation<{ all?: boolean }>,
  run: Run,
  given: string | undefined,
): Promise<Request[]> {
  const { host, terminal, flags } = invocation;
  if (flags.all && given) throw usageFailure('--all takes no manifest.', 'Leave one of them out.');
  const loaded = flags.all ? undefined : await loadManifest(host, given);
  if (loaded) return requestsFor(run, loaded);

  const remembered = run.state.setups.filter((setup) => !flags.scope || setup.scope === flags.scope);
  if (remembered.length === 0 && !flags.all) {
    const chosen = terminal.interactive && run.options.mode !== 'check' ? await choose(host) : undefined;
    if (chosen) return findRequests(invocation, run, chosen);
    throw usageFailure(
      'There is no mcprig.json here, and nothing was set up before.',
      'Name a manifest, add one server with `mcprig add`, or try: mcprig setup builtin:memory',
    );
  }
  if (remembered.length === 0) note(run, 'info', 'Nothing has been set up on this machine.');
  const requests: Request[] = [];
  for (const setup of remembered) {
    if (setup.scope !== 'user' && !exists(setup.project as string)) {
      const label = setupLabel(host, setup);
      note(
        run,
        'warn',
        `The project of "${label}", ${tilde(host, setup.project as string)}, is gone. To forget it, run: mcprig remove ${label}`,
      );
      continue;
    }
    await attempt(run, { setup: setup.id }, async () => {
      requests.push(
        requestAgain(host, setup, builtins[setup.source ?? ''] && (await loadManifest(host, setup.source))),
      );
    });
  }
  return requests;
}

async function choose(host: Host): Promise<string> {
  const { prompt } = await import('./prompts.ts');
  const choices = [
    { name: 'builtin:memory', message: 'The built-in memory, shared by all your clients' },
    { name: 'a file', message: 'A manifest file, or a saved mcpServers snippet' },
  ];
  const chosen = await prompt<string>(host, {
    type: 'select',
    message: 'There is no mcprig.json here. What do you want to set up?',
    choices,
  });
  if (chosen !== 'a file') return chosen;
  const file = await prompt<string>(host, {
    type: 'input',
    message: 'Its path',
    validate: (text) => text.trim() !== '' || 'Give a path.',
  });
  return absolutePath(host, host.cwd, file.trim());
}
