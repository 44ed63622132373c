import { quotePosix } from '../formats/shell.ts';
import { groupBy, isMap, type Json, unique, valueAt } from '../formats/value.ts';
import { plural, printable } from '../formats/words.ts';
import type { Code } from '../host/codes.ts';
import type { Job } from '../host/diagnostic.ts';
import { type Diagnostic, note, toDiagnostic } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { fault } from '../inventory/launcher-faults.ts';
import { findPolicyFaultHere } from '../inventory/policy.ts';
import { type Entry, entryLabel, isVisibleHere } from '../inventory/scan.ts';
import { pickEffectiveEntries } from '../inventory/select.ts';
import type { Tool } from '../probe/listing.ts';
import type { Probed } from '../probe/probe.ts';
import { offeredTools, warnOfCount, warnOfTools } from '../probe/tool-problems.ts';
import { judgeProbe } from '../probe/verdict.ts';
import { aboutEntry, type CheckLine, passed, toCheckLine } from './doctor-lines.ts';
import type { Trial } from './trials.ts';
import { isForeign, prepareTrial, runTrials } from './trials.ts';

/** One job for each distinct launch. It starts the entry exactly as stored, with its client's environment. */
export function probeEntries(context: Context, entries: Entry[], consented: boolean): Job<CheckLine[]>[] {
  const skipped: CheckLine[] = [];
  const trials = entries.flatMap((entry): Trial[] => {
    const skip = (code: Code, message: string, fix?: string): [] => {
      const line = toCheckLine(`${entryLabel(context, entry)}: probe`, { ...note('skip', code, message), fix });
      skipped.push(...aboutEntry(context, entry, [line], true));
      return [];
    };
    if (entry.project && !context.exists(entry.project)) return [];
    if (entry.spec?.disabled) return skip('switched-off', 'it is switched off.');
    const blocked = findPolicyFaultHere(context, entry);
    if (blocked) return skip(blocked.code, 'a policy forbids it.');
    if (isForeign(entry) && !consented)
      return skip(
        'needs-consent',
        "its command comes from the project's own files, so starting it needs your consent.",
        'Read the entry, then add --yes.',
      );
    try {
      return prepareTrial(context, entry);
    } catch (error) {
      const found = toDiagnostic(error);
      if (found.code !== 'secret-command-failed') return skip(found.code, found.message, found.fix);
      skipped.push(...aboutEntry(context, entry, [toCheckLine(`${entryLabel(context, entry)}: probe`, found)], true));
      return [];
    }
  });
  const jobs = [...groupBy(trials, ({ endpoint }) => JSON.stringify(endpoint)).values()].map((group) => ({
    title: unique(group.map(({ entry }) => entry.name)).join(', '),
    async run() {
      const probed = await runTrials(context, group, { both: true });
      return {
        value: group.flatMap((trial) => aboutEntry(context, trial.entry, reportProbe(context, trial, probed), true)),
        diagnostics: [],
      };
    },
  }));
  return skipped.length > 0
    ? [...jobs, { title: 'Not started', run: async () => ({ value: skipped, diagnostics: [] }) }]
    : jobs;
}

function reportProbe(context: Context, { entry, expanded }: Trial, probed: Probed): CheckLine[] {
  const about = (what: string): string => `${entryLabel(context, entry)}: ${what}`;
  const verdict = judgeProbe(entry.name, probed, expanded, entry.client);
  if (verdict.status === 'failed') return [toCheckLine(about('probe'), toDiagnostic(verdict.failure))];
  if (verdict.status === 'unverified' && verdict.why === 'login' && expanded.loginKey)
    return [
      toCheckLine(
        about('probe'),
        fault('error', 'unauthorized', 'it requires a login.', `Run: mcprig login ${quotePosix(entry.name)}`),
      ),
    ];
  if (verdict.status === 'unverified' && verdict.why === 'login')
    return [
      passed(
        about('probe'),
        'it is alive; the client will ask you to log in. If it takes a key instead, add it again with --header.',
      ),
    ];
  if (verdict.status === 'unverified' && verdict.why === 'lacks-variables')
    return [
      toCheckLine(
        about('probe'),
        note('skip', 'unset-variable', `it needs ${verdict.variables.join(', ')}, which only the client has.`),
      ),
    ];

  const { tools, milliseconds, revisions, stray } = probed;
  const listed = (chosen: Tool[]): string =>
    `${chosen
      .slice(0, 4)
      .map((tool) => printable(tool.name, 80))
      .join(', ')}${chosen.length > 4 ? ` and ${chosen.length - 4} more` : ''}`;
  const unannotated = tools.filter(({ annotations }) =>
    ['readOnlyHint', 'destructiveHint'].every((hint) => valueAt(annotations, [hint]) === undefined),
  );
  const unbounded = tools.filter((tool) => isUnbounded(tool.inputSchema));
  const strayText = (line: string): Diagnostic =>
    fault(
      'warn',
      'stray-output',
      `it prints stray text on standard output (stdout): ${line}`,
      'The server should log to standard error.',
    );
  return [
    {
      ...passed(
        about('probe'),
        `handshake in ${milliseconds} ms, ${plural(tools.length, 'tool')}, protocol ${revisions.join(' and ')}.`,
      ),
      offered: { entry, count: offeredTools(entry.name, tools, entry).length },
    },
    ...warnOfTools(entry.name, tools, entry).map((each) => toCheckLine(about('tools'), each)),
    ...stray.slice(0, 1).map((line) => toCheckLine(about('output'), strayText(line))),
    ...(unannotated.length > 0
      ? [authorNote(about('annotations'), `Note: no read-only or destructive annotation on ${listed(unannotated)}.`)]
      : []),
    ...(unbounded.length > 0 ? [authorNote(about('inputs'), `Note: unbounded inputs in ${listed(unbounded)}.`)] : []),
  ];
}

/** Warns about each client that is offered more tools here than its limit. */
export function countChecks(context: Context, checks: CheckLine[]): CheckLine[] {
  const counts = new Map(
    checks.flatMap(({ offered }) =>
      offered && isVisibleHere(context, offered.entry) ? [[offered.entry, offered.count]] : [],
    ),
  );
  const used = [...groupBy([...counts.keys()], ({ name }) => name).values()].flatMap(pickEffectiveEntries);
  return [...groupBy(used, ({ client }) => client.id).values()].flatMap((own) => {
    const { client } = own[0] as Entry;
    const total = own.reduce((sum, entry) => sum + (counts.get(entry) ?? 0), 0);
    return warnOfCount(client, total).map((each) => toCheckLine(`${client.name}'s tools`, each));
  });
}

function authorNote(name: string, detail: string): CheckLine {
  return { ...passed(name, detail), isDetail: true };
}

/** Whether a schema takes a string or a list of any size. */
function isUnbounded(schema: Json | undefined): boolean {
  if (!isMap(schema)) return false;
  const types = [schema.type].flat();
  if (types.includes('string') && !['maxLength', 'enum', 'const'].some((key) => key in schema)) return true;
  if (types.includes('array') && !('maxItems' in schema)) return true;
  return [...Object.values(isMap(schema.properties) ? schema.properties : {}), schema.items, schema.anyOf, schema.oneOf]
    .flat()
    .some(isUnbounded);
}
