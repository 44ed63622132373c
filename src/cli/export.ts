import { exportManifest } from '../doctor/export.ts';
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
  if (terminal.json) printDocument(terminal, exit.ok, { manifest, notes: run.notes });
  else terminal.print(`${JSON.stringify(manifest, null, 2)}\n`);
  terminal.complain(...run.notes.map((note) => noteLine(terminal, note)));
  return exit.ok;
}
