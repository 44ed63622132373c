import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Host } from '../host/host.ts';
import type { Via } from '../launch/remote.ts';
import type { Terminal } from './render/terminal.ts';

/** The flags that commands share, as commander parses them. */
export interface Flags {
  client?: string[];
  skipClient?: string[];
  scope?: 'user' | 'local' | 'project';
  configFile?: string;
  input?: string[];
  plain?: string[];
  secret?: string[];
  via?: Via;
  from?: string;
  use?: string;
  yes?: boolean;
  dryRun?: boolean;
  json?: boolean;
  probe?: boolean;
  hostCli?: boolean;
  install?: boolean;
  pin?: boolean;
  force?: boolean;
  allowHttp?: boolean;
  timeout?: number;
  verbose?: boolean;
}

/** What every command handler receives, besides its own arguments. A handler returns the exit code. */
export interface Invocation<Own = object> {
  host: Host;
  terminal: Terminal;
  /** What the command adds to the pipeline's JSON document. */
  jsonFields?: object;
  flags: Flags & Own;
  /** The user has seen and agreed to this run's plan already. */
  isPreviewed?: boolean;
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const collectIds = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').map((id) => id.trim()),
];

function seconds(value: string): number {
  if (!(Number(value) > 0 && Number(value) <= 86_400))
    throw new InvalidArgumentError('It must be a number of seconds, above 0 and at most a day.');
  return Number(value);
}

const shared = {
  client: () =>
    new Option('-c, --client <id>', 'only this client; repeat it, or give a comma list').argParser(collectIds),
  skipClient: () => new Option('--skip-client <id>', 'leave this client out').argParser(collectIds),
  scope: () =>
    new Option('-s, --scope <scope>', 'for all projects, only this project, or the team').choices([
      'user',
      'local',
      'project',
    ]),
  configFile: () => new Option('--config-file <path>', 'write to this file, in the format of --client'),
  input: () => new Option('--input <NAME=VALUE>', 'answer an input that is not a secret').argParser(collect),
  plain: () => new Option('--plain <NAME>', 'this variable, input or flag is not a secret').argParser(collect),
  secret: () => new Option('--secret <NAME>', 'pass this shell variable as a secret').argParser(collect),
  via: () => new Option('--via <way>', 'how clients reach a remote server').choices(['native', 'bridge']),
  use: () => new Option('--use <way>', 'for a registry record: npm, pypi, oci, nuget or remote'),
  from: () => new Option('--from <client>', 'the client to copy from when entries differ'),
  yes: () => new Option('-y, --yes', 'do not ask for consent'),
  dryRun: () => new Option('--dry-run', 'show the diff; write and start nothing'),
  probe: () => new Option('--no-probe', 'do not start servers; they stay unverified'),
  hostCli: () => new Option('--no-host-cli', "edit files; never call a client's own CLI"),
  install: () => new Option('--no-install', 'keep npx or uvx commands; install nothing'),
  pin: () => new Option('--pin', 'give each npx or uvx server an exact version, and install it'),
  force: () => new Option('--force', 'override safety checks, such as for hand edits'),
  allowHttp: () => new Option('--allow-http', 'allow keys and downloads over plain HTTP'),
  timeout: () => new Option('--timeout <seconds>', 'how long a server may take to answer').argParser(seconds),
  json: () => new Option('--json', 'print one JSON document'),
  verbose: () => new Option('--verbose', 'show more, and stack traces'),
} satisfies Record<keyof Flags, () => Option>;

export const selecting: (keyof Flags)[] = ['client', 'skipClient', 'scope'];
export const writing: (keyof Flags)[] = ['yes', 'dryRun', 'force', 'probe', 'hostCli', 'timeout'];

/** Adds shared flags, plus `--json` and `--verbose`. Flags in `quiet` are accepted but hidden and have no effect. */
export function withFlags(command: Command, names: (keyof Flags)[], quiet: (keyof Flags)[] = []): Command {
  for (const name of [...names, 'json', 'verbose'] as const)
    command.addOption(shared[name]().hideHelp(quiet.includes(name)));
  return command;
}

export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  ${command}`).join('\n')}`;
}

// biome-ignore lint/suspicious/noExplicitAny: commander hands over the arguments and flags that each command declares.
type Handler = (invocation: Invocation<any>, ...args: any[]) => Promise<number>;
/** Makes a command's action, which loads that command's code only when it runs. */
export type Act = (load: () => Promise<Handler>) => (...args: unknown[]) => Promise<void>;
