import { Command, CommanderError } from 'commander';
import { version } from '../../package.json';
import { findAddOption, linkOwner, repeatedValue } from '../clients/add-command.ts';
import { forgetCustomClients } from '../clients/custom.ts';
import { failureDiagnostic } from '../host/diagnostic.ts';
import { asFailure, attempt, exit, type Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { jsonError } from '../pipeline/document.ts';
import { createRedactor, forOutput } from '../pipeline/output.ts';
import { redact } from '../secrets/redact.ts';
import { pruneKeptFolders } from '../store/kept.ts';
import type { Act } from './flags.ts';
import { examples, type Flags } from './flags.ts';
import { overview } from './help/overview.ts';
import { addAddCommand, addSetupCommand } from './help/setup-add.ts';
import { failureLines } from './render/diagnostics.ts';
import type { Output } from './render/terminal.ts';
import { printDocument, type Terminal, terminalFor } from './render/terminal.ts';

/** Runs one command line, and returns its exit code. */
export async function runCli(host: Host, given: string[], output?: Output): Promise<number> {
  const args = given[0] === 'add' ? withRepeatedFlags(given) : given;
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const terminal = terminalFor(
    host,
    {
      json: own.includes('--json'),
      verbose: own.includes('--verbose'),
      readsInput:
        own.includes('-') ||
        (args[0] === 'add' && own.length === args.length && !own.some((word) => word.includes('://'))),
    },
    output,
  );
  forgetCustomClients();
  let exitCode: number = exit.ok;
  const act: Act =
    (load) =>
    async (...parsed) => {
      const command = parsed.at(-1) as Command;
      if (command.name() === 'edit' && command.args.length > 1 + args.slice(own.length + 1).length)
        throw usageFailure('`edit` changes one server at a time.', 'Put -- before its new command.');
      if (command.name() === 'add') assertOwnFlags(command, own, args.slice(own.length + 1));
      exitCode = await (await load())({ host, terminal, flags: command.opts<Flags>() }, ...command.processedArgs);
    };
  const program = new Command('mcprig')
    .description('Wires MCP servers into every AI client here, and proves that they start.')
    .version(version, '-v, --version', 'print the version')
    .helpOption('-h, --help', 'show this help')
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ writeOut: terminal.print, outputError: () => {} })
    .addHelpText('after', examples('mcprig setup', 'mcprig add fetch -- uvx mcp-server-fetch', 'mcprig setup --check'));
  program.helpInformation = () => overview(program);
  // Declaring a command takes time, so the two most common ones are declared alone.
  if (args[0] === 'setup') addSetupCommand(program, act);
  else if (args[0] === 'add') addAddCommand(program, act);
  else (await import('./help/all.ts')).addAllCommands(program, act, host);

  try {
    await program.parseAsync(args.length === 0 ? ['--help'] : args, { from: 'user' });
  } catch (error) {
    const wasAsked = (shown: CommanderError): boolean =>
      shown.exitCode === 0 || (shown.code === 'commander.help' && own.includes('help'));
    if (!(error instanceof CommanderError)) exitCode = fail(host, terminal, asFailure(error));
    else if (!wasAsked(error)) exitCode = fail(host, terminal, wrongUsage(error, program, own));
  }
  attempt(() => pruneKeptFolders(host));
  if (!terminal.outputError()) return exitCode;
  const lost = asFailure(terminal.outputError(), 'The output could not be written');
  return fail(host, terminalFor(host, {}), lost);
}

function fail(host: Host, terminal: Terminal, failure: Failure): number {
  const errors = forOutput([failureDiagnostic(failure)], createRedactor(host));
  if (terminal.json) printDocument(terminal, failure.exitCode, { errors: errors.map(jsonError) });
  else terminal.complain(errors.flatMap((error) => failureLines(terminal, error)));
  return failure.exitCode;
}

/** In `add NAME npx -y server`, mcprig would read `-y` as its own --yes, and the server would never get it. */
function assertOwnFlags(add: Command, before: string[], after: string[]): void {
  const [program] = add.args.slice(1, add.args.length - after.length);
  const flag =
    program &&
    !/^(?:[a-z][\w+-]+:|@)/.test(program) &&
    before.slice(before.lastIndexOf(program)).find((word) => word.startsWith('-'));
  if (flag)
    throw usageFailure(
      `It is not clear whether ${flag} is meant for mcprig or for the server.`,
      "Put -- before the server's command.",
    );
}

/** Rewrites Claude Code's `-e A=1 B=2` as `-e A=1 -e B=2`, and does the same for headers. */
function withRepeatedFlags(args: string[]): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  let flag = '';
  return args.flatMap((word, at) => {
    if (at >= end || findAddOption(args[at - 1] ?? '')) {
      flag = at >= end ? '' : (args[at - 1] as string);
      return word;
    }
    if (repeatedValue[findAddOption(flag) ?? 'ignored']?.test(word) && !linkOwner(word)) return [flag, word];
    flag = '';
    return word;
  });
}

function wrongUsage(error: CommanderError, program: Command, args: string[]): Failure {
  const words = ['mcprig'];
  for (let command: Command | undefined = program; command; ) {
    command = command.commands.find((each) => [each.name(), ...each.aliases()].includes(args[words.length - 1] ?? ''));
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
