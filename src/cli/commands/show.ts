import { clientById } from '../../clients/registry.ts';
import { pastRuns } from '../../commands/history.ts';
import { showServer } from '../../commands/show.ts';
import { quotePosix } from '../../formats/shell.ts';
import { oneLine, plural } from '../../formats/words.ts';
import { exit } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import { inspectingContext, readingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { printNotes } from '../render/diagnostics.ts';
import { tableLines } from '../render/table.ts';
import { printDocument } from '../render/terminal.ts';

export async function show(invocation: Invocation, name: string): Promise<number> {
  const { host, terminal } = invocation;
  const start = inspectingContext(host, readOptions(invocation, 'check'));
  const { value: shown, diagnostics } = await showServer(start.value, name);
  const { variants, differences, unrestricted, missing, secrets } = shown;
  for (const { launch, entries } of variants) {
    const [head, ...details] = launch.map(oneLine);
    const rows = entries.map(({ client, scope, state, setup, file }) => [
      client,
      scope,
      state,
      setup ?? '',
      tilde(host, file),
    ]);
    terminal.say(
      `${terminal.paint('bold', oneLine(name))} ${head}`,
      details.map((line) => `  ${line}`),
      '',
    );
    if (!terminal.json)
      terminal.print(
        `${tableLines(terminal, ['CLIENT', 'SCOPE', 'STATE', 'MANIFEST', 'FILE'], rows)
          .map((line) => `  ${line}\n`)
          .join('')}\n`,
      );
  }
  const advice =
    unrestricted.length > 0
      ? `${unrestricted.map((id) => clientById(id).name).join(', ')} cannot apply the same restrictions.`
      : `To make them the same, run: mcprig sync ${oneLine(quotePosix(name))} --from CLIENT`;
  terminal.say(
    differences.length > 0 ? [`They differ in ${oneLine(differences.join(', '))}. ${advice}`] : [],
    missing.length > 0 ? [`Missing in: ${missing.join(', ')}`] : [],
    secrets.length > 0
      ? ['Secrets:', ...secrets.map((each) => oneLine(`  ${each.name}: ${each.where}`))]
      : ['It has no secrets.'],
  );
  const notes = printNotes(invocation, [...start.diagnostics, ...diagnostics]);
  if (terminal.json) printDocument(terminal, exit.ok, { ...shown, notes });
  return exit.ok;
}

export async function history(invocation: Invocation): Promise<number> {
  const { host, terminal } = invocation;
  const runs = pastRuns(readingContext(host, readOptions(invocation, 'check')).value);
  if (terminal.json) printDocument(terminal, exit.ok, { runs });
  const rows = runs.map(({ time, command, clients, files }) => [
    // Swedish dates read as 2026-01-31 14:05, in this machine's time zone.
    new Date(time).toLocaleString('sv').slice(0, 16),
    command ?? '(its journal is lost)',
    terminal.verbose
      ? files.map((file) => tilde(host, file)).join(', ')
      : clients.length > 0 && clients.length < 3
        ? clients.join(', ')
        : plural(files.length, 'file'),
  ]);
  terminal.say(
    runs.length > 0
      ? [
          ...tableLines(terminal, ['WHEN', 'COMMAND', 'CHANGED'], rows),
          '',
          'To revert the latest change, run: mcprig undo',
        ]
      : 'There is no change to undo.',
  );
  return exit.ok;
}
