import { exportManifest } from '../doctor/export.ts';
import { note } from '../engine/run.ts';
import { scanAndTell } from '../engine/scan.ts';
import { exit } from '../host/failure.ts';
import type { Invocation } from './flags.ts';
import { readingRun } from './options.ts';
import { noteLine } from './report.ts';

import { printDocument } from './terminal.ts';

export async function exportServers(invocation: Invocation): Promise<number> {
  const { terminal } = invocation;
  const run = readingRun(invocation);
  const manifest = exportManifest(run, (await scanAndTell(run)).entries);
  if (Object.keys(manifest.mcpServers ?? {}).length === 0) note(run, 'warn', 'No server was found to export.');
  if (terminal.json) printDocument(terminal, exit.ok, { manifest, notes: run.notes });
  else terminal.print(`${JSON.stringify(manifest, null, 2)}\n`);
  terminal.complain(...run.notes.map((each) => noteLine(terminal, each)));
  return exit.ok;
}
