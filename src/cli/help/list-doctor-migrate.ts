import type { Command } from 'commander';
import type { Act } from '../flags.ts';
import { collect, examples, selecting, withFlags, writing } from '../flags.ts';

export function addInspectionCommands(program: Command, act: Act): void {
  withFlags(program.command('list').aliases(['ls', 'status']), selecting)
    .description('Show the servers in every client, whoever installed them')
    .addHelpText('after', examples('mcprig list', 'mcprig list --client cursor --json'))
    .action(act(async () => (await import('../commands/list.ts')).list));

  withFlags(program.command('show'), selecting)
    .description("Show one server's launch, differences, files and secrets")
    .argument('<name>', 'the server')
    .addHelpText('after', examples('mcprig show notes'))
    .action(act(async () => (await import('../commands/show.ts')).show));

  withFlags(program.command('history'), [])
    .description('List the runs that `undo` can revert')
    .addHelpText('after', examples('mcprig history', 'mcprig history --verbose'))
    .action(act(async () => (await import('../commands/show.ts')).history));

  withFlags(program.command('doctor'), [...selecting, 'yes', 'dryRun', 'probe', 'hostCli', 'timeout'], ['hostCli'])
    .description('Say why a server does not start, or repair it')
    .argument('[names...]', 'only these servers')
    .option('--probe-mcp', 'start each server as its client would')
    .option('--migrate-mcp', 'also report what `migrate` would repair')
    .option('--fix', 'apply all `migrate` repairs, and store plain-text secrets privately')
    .addHelpText('after', examples('mcprig doctor', 'mcprig doctor notes --probe-mcp', 'mcprig doctor --fix'))
    .action(act(async () => (await import('../commands/doctor.ts')).doctor));

  const migrate = program
    .command('migrate')
    .description('Find drifted or outdated entries, and repair them')
    .addHelpText('after', examples('mcprig migrate status', 'mcprig migrate apply'));
  const withManifest = (command: Command): Command =>
    command.argument('[manifest]', 'the manifest to compare with; same default as setup');
  withManifest(withFlags(migrate.command('status'), selecting))
    .description('Report the findings; exit 3 if there are any')
    .addHelpText('after', examples('mcprig migrate status', 'mcprig migrate status notes.json'))
    .action(act(async () => (await import('../commands/migrate.ts')).status));
  withManifest(withFlags(migrate.command('plan'), selecting))
    .description("Show each repair's diff; with --json, a plan to apply later")
    .addHelpText('after', examples('mcprig migrate plan', 'mcprig migrate plan --json > plan.json'))
    .action(act(async () => (await import('../commands/migrate.ts')).plan));
  withManifest(withFlags(migrate.command('apply'), [...selecting, ...writing], ['force', 'hostCli']))
    .description('Make the repairs')
    .option('--id <id>', 'only this step; repeat it for more', collect)
    .option('--plan <file>', 'only the steps of this reviewed plan')
    .addHelpText('after', examples('mcprig migrate apply', 'mcprig migrate apply --plan plan.json --yes'))
    .action(act(async () => (await import('../commands/migrate.ts')).apply));
  withManifest(withFlags(migrate.command('ignore').argument('<id>', "the step's id"), ['yes'], ['yes']))
    .description('Silence a finding until its entry changes')
    .addHelpText('after', examples('mcprig migrate ignore 3fa4c1d09b'))
    .action(act(async () => (await import('../commands/migrate.ts')).ignore));

  withFlags(program.command('export'), [...selecting, 'from'])
    .description('Print a manifest of the servers found, with no secret in it')
    .addHelpText('after', examples('mcprig export > servers.json', 'mcprig export --from cursor'))
    .action(act(async () => (await import('../commands/export.ts')).exportServers));

  withFlags(program.command('snippet'), ['client', 'scope'])
    .description('Print the block to paste by hand')
    .argument('[manifest]', 'the manifest; same default as setup')
    .addHelpText('after', examples('mcprig snippet', 'mcprig snippet builtin:memory --client codex'))
    .action(act(async () => (await import('../commands/snippet.ts')).snippet));
}
