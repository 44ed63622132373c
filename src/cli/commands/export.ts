import { clientById } from '../../clients/registry.ts';
import { exportManifest } from '../../commands/export.ts';
import { exit } from '../../host/failure.ts';
import { readingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { printNotes } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';

export async function exportServers(invocation: Invocation<{ from?: string }>): Promise<number> {
  const { host, terminal, flags } = invocation;
  const start = readingContext(host, readOptions(invocation, 'check'));
  const { value: manifest, diagnostics } = await exportManifest(
    start.value,
    flags.from === undefined ? undefined : clientById(flags.from),
  );
  if (!terminal.json) terminal.print(`${JSON.stringify(manifest, null, 2)}\n`);
  const notes = printNotes(invocation, [...start.diagnostics, ...diagnostics]);
  const exitCode = diagnostics.some((each) => each.exitCode) ? exit.differs : exit.ok;
  if (terminal.json) printDocument(terminal, exitCode, { manifest, notes });
  return exitCode;
}
