import type { Command } from 'commander';
import type { Act } from '../flags.ts';
import { examples, selecting, withFlags } from '../flags.ts';

export function addToolCommands(program: Command, act: Act): void {
  withFlags(program.command('tools'), [...selecting, 'yes', 'timeout'])
    .description("List the servers' tools and their cost in tokens")
    .argument('[names...]', 'show each tool of these servers')
    .addHelpText('after', examples('mcprig tools', 'mcprig tools notes'))
    .action(act(async () => (await import('../commands/tools.ts')).tools));

  withFlags(program.command('call'), [...selecting, 'yes', 'timeout'])
    .description('Call a tool once, and print its text')
    .argument('<name>', 'the server')
    .argument('<tool>', 'the tool')
    .argument('[arguments...]', 'KEY=VALUE for each, or one JSON object')
    .addHelpText(
      'after',
      examples('mcprig call notes search query=deploy limit=5', `mcprig call notes search '{"query": "deploy"}'`),
    )
    .action(act(async () => (await import('../commands/call.ts')).call));

  withFlags(program.command('logs'), ['client', 'skipClient'])
    .description("Show a server's latest errors, from the clients' own logs")
    .argument('<name>', 'the server')
    .addHelpText('after', examples('mcprig logs notes', 'mcprig logs notes --client claude-code'))
    .action(act(async () => (await import('../commands/logs.ts')).logs));
}
