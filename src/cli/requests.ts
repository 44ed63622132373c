import { loadManifest, rememberedRequests } from '../commands/load-source.ts';
import type { Staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { absolutePath, type Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { requestsFor } from '../resolve/requests.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { Invocation } from './flags.ts';
import { pastedText, wayChooser } from './options.ts';

/** The set-ups that `setup` acts on: a manifest's, else all that are remembered, else the user's choice. */
export async function findRequests(
  invocation: Invocation<{ all?: boolean }>,
  context: Context,
  given: string | undefined,
): Promise<Staged<SetupRequest[]>> {
  const { host, terminal, flags } = invocation;
  if (flags.all && given) throw usageFailure('--all takes no manifest.', 'Leave one of them out.');
  const loaded = flags.all
    ? undefined
    : await loadManifest(host, given, () => pastedText(invocation), context.state, wayChooser(invocation, context));
  if (loaded) return requestsFor(context, loaded);
  if (flags.all || context.state.setups.some(({ scope }) => scope === (flags.scope ?? scope)))
    return rememberedRequests(context);
  if (terminal.interactive && context.options.mode !== 'check')
    return findRequests(invocation, context, await askForSource(host));
  throw usageFailure(
    'There is no mcprig.json here, and nothing was set up before.',
    'Name a manifest, add one server with `mcprig add`, or try: mcprig setup builtin:memory',
    'nothing-set-up',
  );
}

async function askForSource(host: Host): Promise<string> {
  const { prompt } = await import('./prompts.ts');
  const choices = [
    { name: 'builtin:memory', message: 'The built-in memory, shared by all your clients' },
    { name: '-', message: "A snippet from a server's README, which I will paste" },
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
