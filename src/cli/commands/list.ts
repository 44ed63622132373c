import { listServers } from '../../api/list.ts';
import { inspectingContext } from '../../api/operation.ts';
import { exit } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { tableLines } from '../render/checks.ts';
import { printNotes } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';

export async function list(invocation: Invocation): Promise<number> {
  const { host, terminal } = invocation;
  const start = inspectingContext(host, optionsOf(invocation, 'check'));
  const { value: servers, diagnostics } = await listServers(start.value);
  const header = [
    'CLIENT',
    'SERVER',
    'SCOPE',
    'MANAGED',
    'STATE',
    ...(servers.some(({ project }) => project) ? ['PROJECT'] : []),
  ];
  const rows = servers.map(({ client, name, scope, managed, state, project }) => [
    client,
    name,
    scope,
    managed ? 'yes' : 'no',
    state,
    project ? tilde(host, project) : '',
  ]);
  terminal.say(
    rows.length > 0 ? tableLines(terminal, header, rows) : 'No servers were found. To add one, see: mcprig add --help',
  );
  if (servers.some(({ state }) => state !== 'ok' && state !== 'off'))
    terminal.say('', 'For causes and fixes, run: mcprig doctor');
  const notes = printNotes(invocation, [...start.diagnostics, ...diagnostics]);
  if (terminal.json) printDocument(terminal, exit.ok, { servers, notes });
  return exit.ok;
}
