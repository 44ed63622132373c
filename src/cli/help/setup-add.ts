import { type Command, Option } from 'commander';
import type { Act } from '../flags.ts';
import { collect, examples, selecting, withFlags, writing } from '../flags.ts';

export function addSetupCommand(program: Command, act: Act): void {
  withFlags(program.command('setup'), [
    ...selecting,
    'configFile',
    'allowHttp',
    'input',
    'secret',
    'plain',
    'use',
    'via',
    'install',
    ...writing,
  ])
    .summary('Set this machine up, or check that it still is')
    .description(
      'Makes this machine match a manifest: installs and updates what it lists, and removes what it no longer lists. The first run adopts your existing servers.',
    )
    .argument(
      '[manifest]',
      "a file, a plugin's folder, a URL, a pack's name, - for standard input, or builtin:memory; default: the project's mcprig.json, or else the machine's",
    )
    .option('--check', 'only compare; exit 3 if something differs')
    .option('--probe-mcp', 'with --check: also start the servers')
    .option('--all', 'everything that was set up on this machine before')
    .option('--adopt', "add hand-made servers to the machine's file")
    .addHelpText(
      'after',
      examples('mcprig setup', 'mcprig setup team.json --client codex,cursor --yes', 'mcprig setup --check --all'),
    )
    .action(act(async () => (await import('../commands/setup.ts')).setup));
}

export function addAddCommand(program: Command, act: Act): void {
  withFlags(program.command('add'), [
    ...selecting,
    'configFile',
    'input',
    'plain',
    'use',
    'via',
    'allowHttp',
    'install',
    ...writing,
  ])
    .description('Set up a server, a skill, a plugin, or what you paste')
    .usage(
      '[options]\n       mcprig add [options] SOURCE\n       mcprig add NAME [options] URL\n       mcprig add NAME [options] -- COMMAND [ARG...]',
    )
    .argument(
      '[name]',
      "the server's name; or a link, a registry name, npm:PACKAGE, pypi:PACKAGE, a repository or a folder",
    )
    .argument('[command...]', 'a URL, or the program and its arguments after --')
    .option('--name <name>', 'the name to give a pasted or fetched server')
    .option('--skill <name>', "a skill of the repository or folder; '*' for all", collect)
    .option('--plugin <name>', 'a plugin of the repository or folder', collect)
    .option('-e, --env <NAME=VALUE>', 'a variable for the server', collect)
    .option('--secret <NAME>', 'a variable to keep in a private file', collect)
    .option('--env-file <file>', 'a dotenv file for the server, used if it exists')
    .option('--url <url>', 'the address of a remote server')
    .option('-t, --transport <type>', 'stdio, http or sse; default: sse if the URL ends in /sse')
    .option('-H, --header <NAME=VALUE>', 'an HTTP header; ${NAME} refers to a secret', collect)
    .option('--client-id <id>', 'the id of a registered OAuth client')
    .option('--callback-port <port>', "the port of the OAuth login's redirect")
    .addOption(new Option('--client-secret').hideHelp())
    .addOption(new Option('--web').hideHelp())
    .addHelpText(
      'after',
      examples(
        'mcprig add',
        'mcprig add io.github.acme/notes',
        'mcprig add pypi:mcp-server-time',
        'mcprig add github:anthropics/skills --skill pdf',
        'mcprig add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
        'mcprig add notes --secret NOTES_API_KEY -- notes serve',
        "mcprig add wiki https://wiki.example/mcp -H 'X-Api-Key=${WIKI_KEY}'",
      ),
    )
    .action(act(async () => (await import('../commands/add.ts')).add));
}
