import { diagnose, migrationChecks } from '../../commands/doctor.ts';
import { type CheckLine, toCheckLine } from '../../commands/doctor-lines.ts';
import { plural } from '../../formats/words.ts';
import { isError } from '../../host/diagnostic.ts';
import { exit, interruption, usageFailure } from '../../host/failure.ts';
import { cached } from '../../host/memo.ts';
import type { Context } from '../../inventory/context.ts';
import { type Entry, secretsInEntries } from '../../inventory/scan.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import { createRedactor } from '../../pipeline/output.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { printDocument } from '../render/terminal.ts';
import { diagnosisLines } from '../render/verdicts.ts';

export async function doctor(
  invocation: Invocation<{ probeMcp?: boolean; migrateMcp?: boolean; fix?: boolean }>,
  names: string[],
): Promise<number> {
  const { host, terminal, flags } = invocation;
  if (flags.fix && flags.probeMcp)
    throw usageFailure(
      '--fix starts only the servers that it repairs.',
      'Run it without --probe-mcp, and then run: mcprig doctor --probe-mcp',
    );
  if (flags.fix) {
    const [{ runWriting }, { fixOperation }] = await Promise.all([
      import('../pipeline.ts'),
      import('../../commands/doctor-fix.ts'),
    ]);
    return runWriting(invocation, (context) => fixOperation(context, names));
  }
  const { value: context, diagnostics } = inspectingContext(host, readOptions(invocation, 'check'));
  const diagnosis = await diagnose(context, names);
  const { entries } = diagnosis;
  const probes = flags.probeMcp ? await probeAll(invocation, context, entries) : [];
  const drift = flags.migrateMcp ? await migrationChecks(context, diagnosis) : [];
  if (host.signal.aborted) throw interruption();

  const hidden = cached(createRedactor(host, () => secretsInEntries(entries)));
  const found = [
    diagnostics.filter(isError).map((error) => toCheckLine('mcprig', error)),
    diagnosis.checks,
    probes,
    drift,
  ].flat();
  const checks = found.map((check) => (check.status === 'ok' ? check : { ...check, detail: hidden(check.detail) }));
  const { lines, verdicts } = diagnosisLines(terminal, checks);
  const [faults = 0, warnings = 0] = ['fail', 'warn'].map(
    (status) => verdicts.filter((each) => each === status).length,
  );
  const exitCode = faults > 0 ? exit.failed : drift.length > 0 ? exit.differs : exit.ok;
  if (terminal.json)
    printDocument(terminal, exitCode, {
      checks: checks.map(({ about, isDetail: _, offered: __, ...check }) => ({ ...check, server: about?.server })),
    });
  const verdict = `${faults > 0 ? plural(faults, 'error') : 'No errors'}, ${plural(warnings, 'warning')}.`;
  const more = flags.probeMcp || entries.length === 0 ? '' : ' To start the servers too, add --probe-mcp.';
  terminal.say(lines, '', terminal.paint('bold', verdict) + more);
  return exitCode;
}

async function probeAll(invocation: Invocation, context: Context, entries: Entry[]): Promise<CheckLine[]> {
  const [{ countChecks, probeEntries }, { askToStart, startServers }] = await Promise.all([
    import('../../commands/doctor-probes.ts'),
    import('../starting.ts'),
  ]);
  const consented = await askToStart(invocation, entries);
  const { value: checks } = await startServers(invocation, probeEntries(context, entries, consented));
  return [...checks, ...countChecks(context, checks)];
}
