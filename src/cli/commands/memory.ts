import { type Command, InvalidArgumentError, Option } from 'commander';
import { usageFailure } from '../../host/failure.ts';
import type { Host } from '../../host/host.ts';
import type { Dialogue, FindOptions, ImportOptions, Outcome, RetagOptions, ServeOptions } from '../../memory/memory.ts';
import { collect, examples, type Flags, withFlags } from '../flags.ts';
import { terminalFor } from '../render/terminal.ts';

type Memory = typeof import('../../memory/memory.ts');

const settingNames =
  'other-workspaces: on or off, whether a call may name another project; ' +
  'ingest-url: on or off, the tool that fetches web pages; allow-private: the private hosts that it may reach, ' +
  'as a comma list or all; retag-url and retag-model: the OpenAI-compatible endpoint of retag, and its model';

export function addMemoryCommand(program: Command, host: Host): void {
  const memory = program
    .command('memory')
    .description('The built-in server: one memory for all your clients')
    .addHelpText('after', examples('mcprig setup builtin:memory', 'mcprig memory export > memories.jsonl'));

  memory
    .command('serve')
    .description('Serve the memory over standard input and output; clients run this')
    .option('--config <file>', 'use the project that this JSON file specifies, or is located in')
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

  const run = async (
    flags: Flags,
    task: (api: Memory, dialogue: Dialogue) => Promise<Outcome | undefined>,
  ): Promise<void> => {
    const [api, { runWithDialogue: converse }] = [
      await import('../../memory/memory.ts'),
      await import('./memory-dialogue.ts'),
    ];
    await converse({ host, terminal: terminalFor(host, flags), flags }, (dialogue) => task(api, dialogue));
  };

  const finding = (name: string): Command =>
    withFlags(memory.command(name), [])
      .option('--workspace <folder>', "another project's, 'default' or 'personal'; default: this one's")
      .option('--tag <tag>', 'only memories with this tag', collect)
      .option('--limit <count>', 'at most this many; default: 20', count);

  finding('list')
    .description("Show this project's memories and the personal ones, newest first")
    .option('--cursor <cursor>', 'continue an earlier listing')
    .addHelpText('after', examples('mcprig memory list', 'mcprig memory list --tag testing'))
    .action((flags: Flags & FindOptions) => run(flags, (api) => api.showMemories(host, flags)));

  finding('search')
    .description('Search the memories and indexed files, as a client would')
    .argument('<words...>', 'what to look for')
    .addOption(new Option('--kind <kind>', 'only notes, or only files').choices(['notes', 'files']))
    .addHelpText('after', examples('mcprig memory search package manager'))
    .action((words: string[], flags: Flags & FindOptions) =>
      run(flags, (api) => api.showMemories(host, flags, words.join(' '))),
    );

  withConsentFlags(memory.command('import'))
    .description("Add the memories of an export, or of server-memory's file")
    .argument('<file>', 'JSON Lines')
    .option('--workspace <folder>', "put all into this project, 'default' or 'personal'")
    .addHelpText(
      'after',
      examples('mcprig memory import memories.jsonl', 'mcprig memory import memory.jsonl --workspace personal'),
    )
    .action((file: string, flags: Flags & ImportOptions) => run(flags, (api) => api.importMemories(host, file, flags)));

  withConsentFlags(memory.command('move'))
    .description("Move one project's memories to another project")
    .argument('<from>', "the project's old path, 'default' or 'personal'")
    .argument('<to>', "the new project's path, 'default' or 'personal'")
    .addHelpText('after', examples('mcprig memory move /old/shop ~/shop'))
    .action((from: string, to: string, flags: Flags) =>
      run(flags, (api, dialogue) => api.moveMemories(host, dialogue, from, to)),
    );

  const model = memory
    .command('model')
    .description('Search by meaning, with a small model that runs on this machine')
    .addHelpText('after', examples('mcprig memory model install', 'mcprig memory model remove'));

  withConsentFlags(model.command('install'))
    .description('Download all-MiniLM-L6-v2, and switch search by meaning on')
    .argument('[folder]', 'take the files from this folder; download nothing')
    .addHelpText('after', examples('mcprig memory model install', 'mcprig memory model install ~/all-MiniLM-L6-v2'))
    .action((folder: string | undefined, flags: Flags) =>
      run(flags, (api, dialogue) => api.installModel(host, dialogue, folder)),
    );

  withConsentFlags(model.command('remove'))
    .description('Delete the model and the vectors; keep the memories')
    .addHelpText('after', examples('mcprig memory model remove'))
    .action((flags: Flags) => run(flags, (api, dialogue) => api.removeModel(host, dialogue)));

  withConsentFlags(memory.command('retag'))
    .description('Send memories to an LLM of your choice, and add its tags')
    .option('--workspace <folder>', "only this project's memories; 'default' for the shared ones")
    .option('--again', 'also those that were retagged before')
    .option('--limit <count>', 'at most this many, oldest first', count)
    .addHelpText(
      'after',
      examples(
        'mcprig memory settings retag-url http://localhost:11434/v1',
        'mcprig memory settings retag-model llama3.2',
        'mcprig memory retag --workspace .',
      ),
    )
    .action((flags: Flags & RetagOptions) => run(flags, (api, dialogue) => api.retagMemories(host, dialogue, flags)));

  withFlags(memory.command('settings'), [])
    .description("Show or change the memory's settings, for all clients")
    .argument('[name]', settingNames)
    .argument('[value]', 'its new value')
    .option('--unset', 'reset the setting to its default')
    .addHelpText('after', examples('mcprig memory settings', 'mcprig memory settings ingest-url on'))
    .action((name: string | undefined, value: string | undefined, flags: Flags & { unset?: boolean }) => {
      if (flags.unset && (name === undefined || value !== undefined)) {
        throw usageFailure(
          '--unset takes a name and no value.',
          'For example: mcprig memory settings retag-url --unset',
        );
      }
      return run(flags, (api) =>
        api.memorySettings(host, name, flags.unset || value !== undefined ? { value } : undefined),
      );
    });
}

function withConsentFlags(command: Command): Command {
  return withFlags(command.option('--dry-run', 'say what would be done; change and send nothing'), ['yes']);
}

function count(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(value);
}
