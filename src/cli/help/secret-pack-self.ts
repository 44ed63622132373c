import { Argument, type Command } from 'commander';
import type { Host } from '../../host/host.ts';
import { addMemoryCommand } from '../commands/memory.ts';
import type { Act } from '../flags.ts';
import { collect, examples, withFlags, writing } from '../flags.ts';

export function addOtherCommands(program: Command, act: Act, host: Host): void {
  program.helpCommand('help [command]', "Show a command's help");
  addMemoryCommand(program, host);

  withFlags(program.command('pack'), [])
    .description("Write a one-line installer for your server's users")
    .argument('<manifest>', 'the manifest that the installer sets up')
    .requiredOption('--base-url <url>', 'where you will upload the folder')
    .requiredOption('--out <folder>', 'the folder to write')
    .option('--from <folder>', 'a mcprig release; default: only the running binary')
    .option('--pre-install <file>', 'your script that installs the server; repeat it for a .ps1', collect)
    .option('--post-install <file>', 'your script that runs after each install', collect)
    .option('--on-remove <file>', 'your script that runs when the pack is removed', collect)
    .option('--include <path>', 'another file or folder beside the manifest', collect)
    .addHelpText('after', examples('mcprig pack mcprig.json --base-url https://notes.example/get --out upload'))
    .action(act(async () => (await import('../commands/pack.ts')).pack));

  // These two are declared for their help only: main.ts runs them.
  program
    .command('run')
    .description('Start a server with its secrets; clients run this')
    .usage('[options] -- COMMAND [ARG...]')
    .option('--secrets <id>', 'load this secret file; overrides the environment')
    .option('--env-file <file>', 'load this dotenv file; the environment overrides it')
    .option('--env <NAME=VALUE>', 'set a variable')
    .option('--fill <NAME>', "put this variable's value in place of {{NAME}}")
    .option('--path <folder>', 'put this folder first on PATH')
    .option('--cwd <folder>', 'start in this folder')
    .option('--in-project', 'resolve relative paths from the project root')
    .option('--percent', 'the values after this flag are percent-encoded')
    .addHelpText('after', examples('mcprig run --env-file .env -- notes serve'));

  program
    .command('bridge')
    .description('Connect a stdio client to a remote server; clients run this')
    .usage('[options] URL')
    .option('--header <NAME: VALUE>', 'a header; {{KEY}} here or in the URL is a secret')
    .option('--secrets <id>', 'take secrets from this file, else from the environment')
    .option('--transport <type>', 'http or sse; default: sse if the URL ends in /sse')
    .option('--name <name>', "the server's name, for messages")
    .option('--client-id <id>', 'for `mcprig login`: a registered OAuth client')
    .option('--oauth-scope <scope>', 'for `mcprig login`: a scope to ask for')
    .option('--callback-port <port>', "for `mcprig login`: the redirect's port")
    .option('--allow-http', 'send credentials over plain HTTP')
    .option('--print-headers', 'only print the headers, as JSON')
    .addHelpText('after', examples('mcprig bridge https://wiki.example/mcp'));

  const self = program
    .command('self')
    .description('Update or uninstall mcprig')
    .addHelpText('after', examples('mcprig self update', 'mcprig self uninstall'));
  withFlags(self.command('update'), ['yes', 'dryRun', 'allowHttp'])
    .description('Replace the binary from the address that it was installed from')
    .option('--check', 'only check; exit 3 if there is a newer version')
    .option('--force', 'allow an older version, or a plain HTTP download')
    .addHelpText('after', examples('mcprig self update --check', 'mcprig self update'))
    .action(act(async () => (await import('../commands/self-update.ts')).selfUpdate));
  withFlags(self.command('uninstall'), writing, ['probe', 'hostCli', 'timeout'])
    .description('Remove everything mcprig set up, then its binary, PATH line and state')
    .option('--purge', "also delete the machine's file, secrets and servers' data")
    .addHelpText('after', examples('mcprig self uninstall', 'mcprig self uninstall --purge --yes'))
    .action(act(async () => (await import('../commands/uninstall.ts')).uninstall));

  program
    .command('completions')
    .alias('completion')
    .description('Print the completion script for a shell')
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
    .addHelpText(
      'after',
      examples('source <(mcprig completions bash)', 'mcprig completions fish > ~/.config/fish/completions/mcprig.fish'),
    )
    .action(act(async () => (await import('../commands/completions.ts')).createCompletionsHandler(program)));
  program
    .command('server-names', { hidden: true })
    .action(act(async () => (await import('../commands/completions.ts')).serverNames));
}
