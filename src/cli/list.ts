import { isSwitchedOff } from '../clients/dialect.ts';
import { declaredFor } from '../doctor/diagnose.ts';
import { faultsOf } from '../doctor/faults.ts';
import { note } from '../engine/run.ts';
import { scanAndTell } from '../engine/scan.ts';
import { setupLabel } from '../engine/state.ts';
import { redact } from '../formats/secrets.ts';
import { exit } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { readLaunch } from '../launch/spell.ts';
import type { Invocation } from './flags.ts';
import { inspectingRun } from './options.ts';
import { noteLine } from './report.ts';
import { printDocument } from './terminal.ts';

export async function list(invocation: Invocation): Promise<number> {
  const { host, terminal } = invocation;
  const run = inspectingRun(invocation);
  for (const { failure } of run.problems) note(run, 'warn', `${failure.message} ${failure.fix}`);
  const servers = [];
  for (const entry of (await scanAndTell(run)).entries) {
    const { name, client, scope, project, setup, launch } = entry;
    const faults = await faultsOf(run, entry, declaredFor(run, entry, []));
    const worst = faults.find((fault) => fault.status === 'fail') ?? faults[0];
    const target = launch?.transport === 'stdio' ? readLaunch(launch).argv.join(' ') : launch?.url;
    servers.push({
      name,
      client: client.id,
      scope,
      project,
      file: entry.at.place.file,
      managed: setup !== undefined,
      setup: setup && setupLabel(host, setup),
      state: isSwitchedOff(entry.value) ? 'off' : (worst?.state ?? 'ok'),
      transport: launch?.transport,
      target: target && redact(target, run.secrets),
    });
  }
  if (terminal.json) {
    printDocument(terminal, exit.ok, { servers, notes: run.notes });
    return exit.ok;
  }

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
  const widths = header.map((title, at) => Math.max(title.length, ...rows.map((row) => row[at]?.length ?? 0)));
  const line = (row: string[]): string =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd();
  if (rows.length === 0) terminal.say('No servers were found. To add one, see: mcprig add --help');
  else terminal.say(terminal.paint('bold', line(header)), ...rows.map(line));
  if (servers.some(({ state }) => state !== 'ok' && state !== 'off'))
    terminal.say('', 'For causes and fixes, run: mcprig doctor');
  terminal.complain(...run.notes.map((each) => noteLine(terminal, each)));
  return exit.ok;
}
