import { type Listed, listServers } from '../../commands/list.ts';
import { exit } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { printNotes } from '../render/diagnostics.ts';
import { gridHints, gridLines } from '../render/grid.ts';
import { tableLines } from '../render/table.ts';
import { printDocument } from '../render/terminal.ts';

export async function list(invocation: Invocation): Promise<number> {
  const { host, terminal } = invocation;
  const start = inspectingContext(host, readOptions(invocation, 'check'));
  const { value: found, diagnostics } = await listServers(start.value);
  const { servers } = found;
  const grid = Number.isFinite(terminal.columns) && !terminal.verbose && !terminal.json ? found.grid() : undefined;
  if (grid?.rows.length) {
    terminal.print(`${gridLines(terminal, grid).join('\n')}\n`);
    terminal.say(gridHints(grid).length > 0 ? ['', ...gridHints(grid)] : []);
    const plugged = servers.filter(({ plugin, state }) => plugin && state === 'ok').map(({ name }) => name);
    if (plugged.length > 0) terminal.say('', `From plugins, read-only: ${plugged.join(', ')}`);
  } else printRows(invocation, servers);
  const notes = printNotes(invocation, [...start.diagnostics, ...diagnostics]);
  if (terminal.json) printDocument(terminal, exit.ok, { servers, notes });
  return exit.ok;
}

function printRows({ host, terminal }: Invocation, servers: Listed[]): void {
  const header = [
    'CLIENT',
    'SERVER',
    'SCOPE',
    'MANAGED',
    'STATE',
    ...(servers.some(({ project }) => project) ? ['PROJECT'] : []),
  ];
  const rows = servers.map(({ client, name, scope, managed, state, project, plugin }) => [
    client,
    name,
    scope,
    managed ? 'yes' : plugin ? 'plugin' : 'no',
    state,
    project ? tilde(host, project) : '',
  ]);
  terminal.say(
    rows.length > 0 ? tableLines(terminal, header, rows) : 'No servers were found. To add one, see: mcprig add --help',
  );
  if (servers.some(({ state }) => state !== 'ok' && state !== 'off'))
    terminal.say('', 'For causes and fixes, run: mcprig doctor');
}
