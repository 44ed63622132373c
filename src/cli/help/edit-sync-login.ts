import type { Command } from 'commander';
import type { Act } from '../flags.ts';
import { collect, examples, selecting, withFlags, writing } from '../flags.ts';

export function addEditCommands(program: Command, act: Act): void {
  withFlags(
    program.command('sync'),
    ['from', ...selecting, 'input', 'secret', 'via', 'allowHttp', 'install', ...writing],
    ['hostCli'],
  )
    .summary('Give each client the servers that the others have')
    .description(
      'Gives each client the servers that the others have, with working credentials. If clients use one name for different servers, it is skipped with exit 3 until you choose with --from.',
    )
    .argument('[names...]', 'only these servers')
    .addHelpText('after', examples('mcprig sync', 'mcprig sync --client zed', 'mcprig sync db --from cursor'))
    .action(act(async () => (await import('../commands/sync.ts')).sync));

  withFlags(program.command('enable'), [...selecting, 'input', 'secret', ...writing], ['hostCli', 'force'])
    .description('Switch a server on again')
    .argument('<names...>', 'servers or profiles')
    .option('--only', 'also switch all other servers off')
    .addHelpText('after', examples('mcprig enable notes', 'mcprig enable --only web'))
    .action(act(async () => (await import('../commands/change.ts')).enable));
  withFlags(program.command('disable'), [...selecting, ...writing], ['hostCli', 'force', 'probe', 'timeout'])
    .description('Switch a server off, and keep its entry')
    .argument('<names...>', 'servers or profiles')
    .addHelpText(
      'after',
      examples('mcprig disable notes', 'mcprig disable notes --client cursor', 'mcprig disable notes --scope local'),
    )
    .action(act(async () => (await import('../commands/change.ts')).disable));

  withFlags(program.command('edit'), [...selecting, 'plain', 'allowHttp', 'install', ...writing], ['hostCli'])
    .description("Change a server's command, URL, variables, tools or name")
    .usage('NAME [options] [-- COMMAND [ARG...]]')
    .argument('<name>', 'the server')
    .argument('[command...]', 'its new program and arguments, after --')
    .option('--url <url>', 'its new address')
    .option('-e, --env <NAME=VALUE>', 'set a variable; a secret is kept privately', collect)
    .option('--unset <NAME>', 'remove a variable', collect)
    .option('--rename <name>', 'its new name')
    .option('--deny-tool <tool>', 'hide this tool', collect)
    .option('--only-tool <tool>', 'offer only this tool; repeat it for more', collect)
    .option('--all-tools', 'offer every tool again')
    .addHelpText(
      'after',
      examples(
        'mcprig edit notes --env LOG_LEVEL=debug',
        'mcprig edit notes -- notes serve --fast',
        'mcprig edit db --deny-tool drop_table',
      ),
    )
    .action(act(async () => (await import('../commands/change.ts')).edit));
  withFlags(program.command('eject'), [...selecting, ...writing], ['hostCli', 'force'])
    .summary('Rewrite entries so that they work without mcprig')
    .description(
      "Rewrites entries so that they work without mcprig, and stops managing them. Their secrets go back into the clients' files.",
    )
    .argument('[names...]', 'only these servers')
    .addHelpText('after', examples('mcprig eject --dry-run', 'mcprig eject notes'))
    .action(act(async () => (await import('../commands/change.ts')).eject));

  addSecrets(program, act);
}

function addSecrets(program: Command, act: Act): void {
  const setExamples = [
    'mcprig secret set notes NOTES_API_KEY',
    'mcprig secret set github GITHUB_TOKEN --from-command -- gh auth token',
  ];
  const secret = program
    .command('secret')
    .description('List, replace or delete stored secrets')
    .addHelpText('after', examples('mcprig secret list', ...setExamples));
  withFlags(secret.command('set'), ['client', 'scope', 'allowHttp', ...writing], ['hostCli'])
    .description('Replace a secret from a hidden prompt or standard input, if the server starts with it')
    .argument('<server>', "the server's name")
    .argument('<key>', "the secret's name")
    .argument('[command...]', 'for --from-command: the program and its arguments')
    .option('--from-command', "use the command's output at each server start")
    .addHelpText('after', examples(...setExamples))
    .action(act(async () => (await import('../commands/secret.ts')).setSecret));
  withFlags(secret.command('remove'), ['scope', 'yes', 'dryRun'])
    .description('Delete a secret permanently, including from the journal and backups')
    .argument('<server>', "the server's name; it need not be set up any more")
    .argument('[key]', "the secret's name, or login; default: all of them")
    .option('--unused', 'only secrets that no entry uses any more')
    .addHelpText('after', examples('mcprig secret remove notes NOTES_API_KEY', 'mcprig secret remove wiki'))
    .action(act(async () => (await import('../commands/secret.ts')).removeSecret));
  withFlags(secret.command('list'), [])
    .description('List the names of the stored secrets')
    .addHelpText('after', examples('mcprig secret list'))
    .action(act(async () => (await import('../commands/secret.ts')).secretList));

  withFlags(program.command('login'), [...selecting, 'allowHttp', ...writing], ['hostCli'])
    .description('Log in to a remote server, once for all clients')
    .argument('<name>', 'the server')
    .option('--no-browser', 'only print the address')
    .option('--client-id <id>', 'a client that you registered with the provider')
    .option('--callback-port <port>', "the port of that client's redirect address")
    .option('--client-secret', "read that client's secret from a prompt or standard input")
    .option('--client-credentials', 'log in as that client itself, with no browser')
    .addHelpText('after', examples('mcprig login wiki', 'mcprig login wiki --no-browser'))
    .action(act(async () => (await import('../commands/login.ts')).login));
  withFlags(program.command('logout'), [...selecting, 'yes', 'dryRun'], ['yes'])
    .description("Revoke and delete a remote server's login")
    .argument('<name>', 'the server')
    .addHelpText('after', examples('mcprig logout wiki'))
    .action(act(async () => (await import('../commands/login.ts')).logout));
}
