import { Argument, Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { forOutput, hiderOf } from '../api/operation.ts';
import { addOptionOf, linkOwner, repeatedValue } from '../clients/add-command.ts';
import { diagnosticOf } from '../host/diagnostic.ts';
import { asFailure, exit, type Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { redact } from '../secrets/redact.ts';
import { addMemoryCommand } from './commands/memory.ts';
import { collect, examples, type Flags, type Invocation, selecting, withFlags, writing } from './flags.ts';
import { failureLines, jsonError } from './render/diagnostics.ts';
import { printDocument, type Terminal, terminalFor } from './render/terminal.ts';

// biome-ignore lint/suspicious/noExplicitAny: commander hands over the arguments and flags that each command declares.
type Handler = (invocation: Invocation<any>, ...args: any[]) => Promise<number>;
type Act = (load: () => Promise<Handler>) => (...args: unknown[]) => Promise<void>;

/** Runs one command line, and returns its exit code. */
export async function runCli(host: Host, given: string[]): Promise<number> {
  const args = given[0] === 'add' ? withRepeatedFlags(given) : given;
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const terminal = terminalFor(host, {
    json: own.includes('--json'),
    verbose: own.includes('--verbose'),
    readsInput:
      own.includes('-') ||
      (args[0] === 'add' && own.length === args.length && !own.some((word) => word.includes('://'))),
  });
  let exitCode: number = exit.ok;
  // Each command's code is loaded only when it runs.
  const act: Act =
    (load) =>
    async (...parsed) => {
      const command = parsed.at(-1) as Command;
      if (command.name() === 'add') assertOwnFlags(command, own, args.slice(own.length + 1));
      exitCode = await (await load())({ host, terminal, flags: command.opts<Flags>() }, ...command.processedArgs);
    };
  const program = new Command('mcprig')
    .description('Wires MCP servers, hooks and rules into every AI client on this machine, and proves that they start.')
    .version(version, '-v, --version', 'print the version')
    .helpOption('-h, --help', 'show this help')
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ writeOut: terminal.print, outputError: () => {} })
    .addHelpText(
      'after',
      examples('mcprig setup builtin:memory', 'mcprig add fetch -- uvx mcp-server-fetch', 'mcprig doctor --probe-mcp'),
    );
  addChanging(program, act);
  // Declaring commands takes time, and those above need no other.
  if (!program.commands.some((command) => command.name() === args[0])) {
    addInspecting(program, act);
    addOthers(program, act, host);
  }

  try {
    await program.parseAsync(args.length === 0 ? ['--help'] : args, { from: 'user' });
  } catch (error) {
    const wasAsked = (shown: CommanderError): boolean =>
      shown.exitCode === 0 || (shown.code === 'commander.help' && own.includes('help'));
    if (!(error instanceof CommanderError)) exitCode = fail(host, terminal, asFailure(error));
    else if (!wasAsked(error)) exitCode = fail(host, terminal, wrongUsage(error, program, own));
  }
  if (!terminal.outputError()) return exitCode;
  const lost = asFailure(terminal.outputError(), 'The output could not be written');
  return fail(host, terminalFor(host, {}), lost);
}

function fail(host: Host, terminal: Terminal, failure: Failure): number {
  const errors = forOutput([diagnosticOf(failure)], hiderOf(host));
  if (terminal.json) printDocument(terminal, failure.exitCode, { errors: errors.map(jsonError) });
  else terminal.complain(errors.flatMap((error) => failureLines(terminal, error)));
  return failure.exitCode;
}

function addChanging(program: Command, act: Act): void {
  program.commandsGroup('Set up:');
  withFlags(program.command('setup'), [...selecting, 'configFile', 'input', 'plain', ...writing])
    .summary('Make this machine match a manifest, or check that it does')
    .description('Makes this machine match a manifest: installs, updates, and takes out what it dropped.')
    .argument(
      '[manifest]',
      'a path, a URL, a link, - for standard input, or builtin:memory; default: the nearest mcprig.json',
    )
    .option('--check', 'only compare; exit 3 if something differs')
    .option('--probe-mcp', 'with --check: also start the servers')
    .option('--all', 'everything that was set up on this machine before')
    .addHelpText(
      'after',
      examples('mcprig setup', 'mcprig setup team.json --client codex,cursor --yes', 'mcprig setup --check --all'),
    )
    .action(act(async () => (await import('./commands/setup.ts')).setup));

  withFlags(program.command('add'), [...selecting, 'configFile', 'input', 'plain', ...writing])
    .description('Set up one server, or what you paste from its README')
    .usage(
      '[options]\n       mcprig add [NAME] [options] LINK\n       mcprig add NAME [options] URL\n       mcprig add NAME [options] -- COMMAND [ARG...]',
    )
    .argument('[name]', "the server's name")
    .argument('[command...]', 'a URL, or the program and its arguments after --')
    .option('--name <name>', 'the name for the server of a link or a paste')
    .option('-e, --env <NAME=VALUE>', 'a variable for the server', collect)
    .option('--secret <NAME>', 'a variable to keep in a private file', collect)
    .option('--env-file <file>', 'a dotenv file for the server, used if it exists')
    .option('--url <url>', 'the address of a remote server')
    .option('-t, --transport <type>', 'stdio, http or sse; default: sse if the URL ends in /sse')
    .option('-H, --header <NAME=VALUE>', 'an HTTP header; ${NAME} in it names a secret', collect)
    .option('--client-id <id>', 'the id of a registered OAuth client')
    .option('--callback-port <port>', "the port of the OAuth login's redirect")
    .addOption(new Option('--client-secret').hideHelp())
    .addOption(new Option('--web').hideHelp())
    .addHelpText(
      'after',
      examples(
        'mcprig add',
        'mcprig add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
        'mcprig add notes --secret NOTES_API_KEY -- notes serve',
        "mcprig add wiki https://wiki.example/mcp -H 'X-Api-Key=${WIKI_KEY}'",
      ),
    )
    .action(act(async () => (await import('./commands/add.ts')).add));

  withFlags(program.command('remove'), [...selecting, ...writing], ['probe', 'hostCli', 'timeout'])
    .description('Take out a set-up or a server')
    .argument('[names...]', 'set-ups or servers')
    .option('--all', 'all that mcprig set up, except at project scope')
    .addHelpText('after', examples('mcprig remove notes', 'mcprig remove notes --client cursor', 'mcprig remove --all'))
    .action(act(async () => (await import('./commands/remove.ts')).remove));

  withFlags(program.command('undo'), writing, ['probe', 'hostCli', 'timeout'])
    .description('Reverse the last run that wrote; again, the one before')
    .addHelpText('after', examples('mcprig undo --dry-run', 'mcprig undo'))
    .action(act(async () => (await import('./commands/undo.ts')).undo));

  const secretExamples = examples(
    'mcprig secret set notes NOTES_API_KEY',
    'pass show notes | mcprig secret set notes NOTES_API_KEY',
  );
  const secret = program.command('secret').description('Replace a stored secret').addHelpText('after', secretExamples);
  withFlags(secret.command('set'), ['scope', ...writing], ['force', 'hostCli', 'yes'])
    .description('Replace a secret from a hidden prompt or standard input, if the server starts with it')
    .argument('<server>', "the server's name")
    .argument('<key>', "the secret's name")
    .addHelpText('after', secretExamples)
    .action(act(async () => (await import('./commands/secret.ts')).setSecret));
}

function addInspecting(program: Command, act: Act): void {
  program.commandsGroup('Look and repair:');
  withFlags(program.command('list'), selecting)
    .description('List the servers in every client, whoever installed them')
    .addHelpText('after', examples('mcprig list', 'mcprig list --client cursor --json'))
    .action(act(async () => (await import('./commands/list.ts')).list));

  withFlags(program.command('doctor'), [...selecting, 'yes', 'timeout'])
    .description('Say why a server does not start; changes nothing')
    .argument('[names...]', 'only these servers')
    .option('--probe-mcp', 'start each server as its client would')
    .option('--migrate-mcp', 'also report what `migrate` would repair')
    .addHelpText('after', examples('mcprig doctor', 'mcprig doctor notes --probe-mcp'))
    .action(act(async () => (await import('./commands/doctor.ts')).doctor));

  const migrate = program
    .command('migrate')
    .description('Find drifted or outdated entries, and repair them')
    .addHelpText('after', examples('mcprig migrate status', 'mcprig migrate apply'));
  const withManifest = (command: Command): Command =>
    command.argument('[manifest]', 'what entries are compared with; found as for setup');
  withManifest(withFlags(migrate.command('status'), selecting))
    .description('Report the findings; exit 3 if there are any')
    .addHelpText('after', examples('mcprig migrate status', 'mcprig migrate status notes.json'))
    .action(act(async () => (await import('./commands/migrate.ts')).status));
  withManifest(withFlags(migrate.command('plan'), selecting))
    .description("Show each repair's diff; with --json, a plan to apply later")
    .addHelpText('after', examples('mcprig migrate plan', 'mcprig migrate plan --json > plan.json'))
    .action(act(async () => (await import('./commands/migrate.ts')).plan));
  withManifest(withFlags(migrate.command('apply'), [...selecting, ...writing], ['force', 'hostCli']))
    .description('Make the repairs')
    .option('--id <id>', 'only this step; repeat it for more', collect)
    .option('--plan <file>', 'only the steps of this reviewed plan')
    .addHelpText('after', examples('mcprig migrate apply', 'mcprig migrate apply --plan plan.json --yes'))
    .action(act(async () => (await import('./commands/migrate.ts')).apply));
  withManifest(withFlags(migrate.command('ignore').argument('<id>', "the step's id"), ['yes'], ['yes']))
    .description('Silence a finding until its entry changes')
    .addHelpText('after', examples('mcprig migrate ignore 3fa4c1d09b'))
    .action(act(async () => (await import('./commands/migrate.ts')).ignore));

  withFlags(program.command('export'), selecting)
    .description('Print a manifest of the servers found, with no secret in it')
    .addHelpText(
      'after',
      examples('mcprig export > servers.json', 'mcprig export --client cursor | mcprig setup - --yes'),
    )
    .action(act(async () => (await import('./commands/export.ts')).exportServers));

  withFlags(program.command('snippet'), ['client', 'scope'])
    .description('Print the block to paste by hand')
    .argument('[manifest]', 'found as for setup')
    .addHelpText('after', examples('mcprig snippet', 'mcprig snippet builtin:memory --client codex'))
    .action(act(async () => (await import('./commands/snippet.ts')).snippet));
}

function addOthers(program: Command, act: Act, host: Host): void {
  program.commandsGroup('More:').helpCommand('help [command]', "Show a command's help");
  addMemoryCommand(program, host);

  withFlags(program.command('pack'), [])
    .description("Write a one-line installer for your server's users")
    .argument('<manifest>', 'the manifest that the installer sets up')
    .requiredOption('--base-url <url>', 'where you will upload the folder')
    .requiredOption('--out <folder>', 'the folder to write')
    .option('--from <folder>', 'a mcprig release; default: only the running binary')
    .option('--pre-install <file>', 'your script that installs the server; repeat it for a .ps1', collect)
    .addHelpText('after', examples('mcprig pack mcprig.json --base-url https://notes.example/get --out upload'))
    .action(act(async () => (await import('./commands/pack.ts')).pack));

  // Declared for its help only: main.ts runs it.
  program
    .command('run')
    .description('Start a server with its secrets; entries use this')
    .usage('[options] -- COMMAND [ARG...]')
    .option('--secrets <id>', 'load this secret file; it wins over the environment')
    .option('--env-file <file>', 'load this dotenv file; the environment wins over it')
    .option('--env <NAME=VALUE>', 'set a variable')
    .option('--fill <NAME>', "put this variable's value in place of {{NAME}}")
    .option('--path <folder>', 'put this folder first on PATH')
    .option('--cwd <folder>', 'start in this folder')
    .option('--percent', 'the values after this flag are percent-encoded')
    .addHelpText('after', examples('mcprig run --env-file .env -- notes serve'));

  const self = program
    .command('self')
    .description('Uninstall mcprig')
    .addHelpText('after', examples('mcprig self uninstall'));
  withFlags(self.command('uninstall'), writing, ['probe', 'hostCli', 'timeout'])
    .description('Take out all that mcprig set up, then its binary, its PATH line and its state')
    .option('--purge', 'also delete the memories and secrets')
    .addHelpText('after', examples('mcprig self uninstall', 'mcprig self uninstall --purge --yes'))
    .action(act(async () => (await import('./commands/uninstall.ts')).uninstall));

  program
    .command('completions')
    .alias('completion')
    .description('Print the completion script for a shell')
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
    .addHelpText(
      'after',
      examples('source <(mcprig completions bash)', 'mcprig completions fish > ~/.config/fish/completions/mcprig.fish'),
    )
    .action(act(async () => (await import('./commands/completions.ts')).completionsOf(program)));
}

/** In `add NAME npx -y server`, the `-y` would pass for consent and never reach the server. */
function assertOwnFlags(add: Command, before: string[], after: string[]): void {
  const [program] = add.args.slice(1, add.args.length - after.length);
  const flag =
    program &&
    !/^[a-z][\w+-]+:/.test(program) &&
    before.slice(before.lastIndexOf(program)).find((word) => word.startsWith('-'));
  if (flag)
    throw usageFailure(
      `It is not clear whether ${flag} is meant for mcprig or for the server.`,
      "Put -- before the server's command.",
    );
}

/** Claude Code's `-e A=1 B=2` as `-e A=1 -e B=2`, and the same for headers. */
function withRepeatedFlags(args: string[]): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  let flag = '';
  return args.flatMap((word, at) => {
    if (at >= end || addOptionOf(args[at - 1] ?? '')) {
      flag = at >= end ? '' : (args[at - 1] as string);
      return word;
    }
    if (repeatedValue[addOptionOf(flag) ?? 'ignored']?.test(word) && !linkOwner(word)) return [flag, word];
    flag = '';
    return word;
  });
}

function wrongUsage(error: CommanderError, program: Command, args: string[]): Failure {
  const words = ['mcprig'];
  for (let command: Command | undefined = program; command; ) {
    command = command.commands.find((each) => each.name() === args[words.length - 1]);
    if (command) words.push(command.name());
  }
  const cause =
    error.code === 'commander.help' ? 'a subcommand is needed' : redact(error.message.replace(/^error: /, ''));
  const isServersFlag = words[1] === 'add' && error.code === 'commander.unknownOption';
  const hint = isServersFlag ? "Put -- before the server's command. " : '';
  return usageFailure(
    cause.replace(/^./, (first) => first.toUpperCase()).replace(/(?<![.)])$/, '.'),
    `${hint}See: ${words.join(' ')} --help`,
  );
}
