import type { Command } from 'commander';
import type { Host } from '../../host/host.ts';
import type { ServeOptions } from '../../memory/memory.ts';
import { examples } from '../flags.ts';

export function addMemoryCommand(program: Command, host: Host): void {
  const memory = program
    .command('memory')
    .description('The built-in server: one memory for all your clients')
    .addHelpText('after', examples('mcprig setup builtin:memory', 'mcprig memory export > memories.jsonl'));

  memory
    .command('serve')
    .description('Serve the memory over standard input and output; clients run this')
    .option('--config <file>', 'bind to the project that this JSON file names, or lies in')
    .option('--env-file <file>', 'read MCPRIG_WORKSPACE and MCPRIG_DATA_DIR from this file, where they are unset')
    .addHelpText('after', examples('mcprig memory serve', 'mcprig memory serve --config ~/shop/memory.json'))
    .action(async (options: ServeOptions) => (await import('../../memory/memory.ts')).serveMemory(host, options));

  memory
    .command('export')
    .description('Print the memories as JSON Lines, oldest first')
    .option('--workspace <folder>', "only this project's memories; 'default' for the shared ones")
    .addHelpText('after', examples('mcprig memory export > memories.jsonl', 'mcprig memory export --workspace .'))
    .action(async (options: { workspace?: string }) =>
      (await import('../../memory/memory.ts')).exportMemories(host, options),
    );
}
