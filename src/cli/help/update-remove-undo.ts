import type { Command } from 'commander';
import type { Act } from '../flags.ts';
import { examples, selecting, withFlags, writing } from '../flags.ts';

export function addUpdateCommands(program: Command, act: Act): void {
  withFlags(program.command('search'), [])
    .description('Find servers in the MCP registry')
    .argument('<text...>', 'part of a name')
    .addHelpText('after', examples('mcprig search postgres'))
    .action(act(async () => (await import('../commands/registry.ts')).search));

  withFlags(
    program.command('update'),
    ['pin', 'scope', 'input', 'secret', 'allowHttp', 'install', ...writing],
    ['hostCli'],
  )
    .summary('Move pinned servers, skills and packs to their newest versions')
    .description(
      'Moves pinned servers, skills, plugins and packs to their newest versions. A server that fails to start keeps its old version.',
    )
    .argument('[names...]', 'only these')
    .option('--check', 'only check; exit 3 if something is newer')
    .addHelpText('after', examples('mcprig update --check', 'mcprig update notes', 'mcprig update --pin'))
    .action(act(async () => (await import('../commands/registry.ts')).update));

  withFlags(program.command('init'), ['from', 'client', 'skipClient', ...writing], ['probe', 'hostCli', 'timeout'])
    .description("Write a team's mcprig.json from the project's client files")
    .addHelpText('after', examples('mcprig init', 'mcprig init --from cursor'))
    .action(act(async () => (await import('../commands/change.ts')).init));

  withFlags(program.command('remove').alias('rm'), [...selecting, ...writing], ['probe', 'hostCli', 'timeout'])
    .description('Remove a server, or everything that a manifest set up')
    .argument('[names...]', 'manifests, packs, servers or skills')
    .option('--all', 'everything mcprig set up, except at project scope')
    .addHelpText('after', examples('mcprig remove notes', 'mcprig remove notes --client cursor', 'mcprig remove --all'))
    .action(act(async () => (await import('../commands/remove.ts')).remove));

  withFlags(program.command('undo'), writing, ['probe', 'hostCli', 'timeout'])
    .description('Undo the last change; repeat to go further back')
    .addHelpText('after', examples('mcprig undo --dry-run', 'mcprig undo'))
    .action(act(async () => (await import('../commands/undo.ts')).undo));
}
