import type { Check } from '../doctor/check.ts';
import { diagnose, type Known } from '../doctor/diagnose.ts';
import { findAll, openFindings } from '../doctor/findings.ts';
import type { Run } from '../engine/run.ts';
import { currentProject, type Entry, scan } from '../engine/scan.ts';
import { hideValues, redact } from '../formats/secrets.ts';
import { unique } from '../formats/value.ts';
import { asFailure, exit, interruption } from '../host/failure.ts';
import type { Loaded } from '../manifest/load.ts';
import type { Invocation } from './flags.ts';
import { inspectingRun } from './options.ts';
import { loadManifest } from './sources.ts';
import { plural, printDocument, type Terminal } from './terminal.ts';

export async function doctor(
  invocation: Invocation<{ probeMcp?: boolean; migrateMcp?: boolean }>,
  names: string[],
): Promise<number> {
  const { host, terminal, flags } = invocation;
  const run = inspectingRun(invocation);
  const found = run.problems.map(
    ({ failure }): Check => ({ name: 'mcprig', status: 'fail', detail: failure.message, fix: failure.fix ?? null }),
  );
  const loaded: Loaded | undefined = await loadManifest(host, undefined).catch((error) => {
    const { message, fix = null } = asFailure(error);
    found.push({ name: 'manifest', status: 'fail', detail: message, fix });
    return undefined;
  });
  const known: Known = [
    ...run.state.setups,
    ...(loaded ? [{ manifest: loaded.manifest, folder: loaded.folder, project: currentProject(run) }] : []),
  ];
  const scanned = await scan(run);
  const entries = scanned.entries.filter(({ name }) => names.length === 0 || names.includes(name));
  found.push(...(await diagnose(run, scanned, known, names)));
  if (flags.probeMcp) found.push(...(await probeAll(invocation, run, entries)));

  const drift = flags.migrateMcp ? openFindings(run, await findAll(run, { ...scanned, entries }, loaded)) : [];
  for (const { id, label, issues, extends: base } of drift) {
    const detail = (base ? issues.slice(-1) : issues).map((issue) => issue.detail).join(' ');
    found.push({ name: `${label}: drift`, status: 'warn', detail, fix: `Run: mcprig migrate apply --id ${id}` });
  }
  if (host.signal.aborted) throw interruption();

  const checks = found.map((check) => ({ ...check, detail: hideValues(check.detail, run.secrets) }));
  const count = (status: Check['status']): number => checks.filter((check) => check.status === status).length;
  const exitCode = count('fail') > 0 ? exit.failed : drift.length > 0 ? exit.differs : exit.ok;
  if (terminal.json) printDocument(terminal, exitCode, { checks });
  const verdict = `${count('fail') > 0 ? plural(count('fail'), 'fault') : 'No faults'}, ${plural(count('warn'), 'warning')}.`;
  const more = flags.probeMcp || entries.length === 0 ? '' : ' To start the servers too, add --probe-mcp.';
  terminal.say(...checks.flatMap((check) => checkLines(terminal, check)), '', terminal.paint('bold', verdict) + more);
  return exitCode;
}

async function probeAll({ host, terminal, flags }: Invocation, run: Run, entries: Entry[]): Promise<Check[]> {
  const [{ needsConsent, probeEntries }, { runStages }] = await Promise.all([
    import('../doctor/probes.ts'),
    import('./progress.ts'),
  ]);
  let checks: Check[] = [];
  await runStages(host, terminal, [
    {
      title: 'Starting servers',
      async run(ask) {
        const foreign = entries
          .filter(needsConsent)
          .map(
            ({ name, launch }) =>
              `  ${name}: ${launch?.transport === 'stdio' ? [launch.command, ...launch.args].join(' ') : launch?.url}`,
          );
        const isOpen = ask && !flags.yes && foreign.length > 0;
        if (isOpen)
          terminal.say(
            "These come from a project's own files:",
            ...unique(foreign).map((line) => redact(line, run.secrets)),
          );
        const consented = isOpen
          ? await ask<boolean>({ type: 'confirm', initial: false, message: 'Start them too?' })
          : (flags.yes ?? false);
        checks = await probeEntries(run, entries, consented);
        return undefined;
      },
    },
  ]);
  return checks;
}

function checkLines(terminal: Terminal, { name, status, detail, fix }: Check): string[] {
  const signs = {
    ok: terminal.paint('green', '✔'),
    warn: terminal.paint('yellow', '!'),
    fail: terminal.paint('red', '✖'),
    skip: terminal.paint('dim', '–'),
  };
  return [
    `${signs[status]} ${terminal.paint('bold', name)}: ${detail}`,
    ...(fix ? [`  ${terminal.paint('cyan', '→')} ${fix}`] : []),
  ];
}
