import path from 'node:path';
import type { Tool } from '@modelcontextprotocol/client';
import { withNetworkSettings } from '../bridge/network.ts';
import { quotePosix } from '../formats/shell.ts';
import { contains, groupBy, isMap, type Json, unique, uniqueBy } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import type { Code } from '../host/codes.ts';
import type { Job } from '../host/diagnostic.ts';
import { type Diagnostic, note, toDiagnostic } from '../host/diagnostic.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { fault } from '../inventory/launcher-faults.ts';
import { type Entry, entryLabel } from '../inventory/scan.ts';
import { addedKeys, clientKeys } from '../kinds/merge.ts';
import {
  type Expanded,
  expandEntry,
  inheritedFrom,
  secretsReader,
  serverEnvironment,
  valuesToHide,
} from '../launch/as-client.ts';
import { bridgedRemote } from '../launch/remote.ts';
import { launchLines } from '../plan/preview.ts';
import { type Endpoint, type Probed, probe } from '../probe/probe.ts';
import { judgeProbe } from '../probe/verdict.ts';
import { aboutEntry, type CheckLine, passed, toCheckLine } from './doctor-lines.ts';

interface Trial {
  entry: Entry;
  expanded: Expanded;
  endpoint: Endpoint;
}

/** Whether an entry is someone else's code: it stands in a project's file, and not as mcprig wrote it with consent. */
function isForeign({ inProject, receipt, scope, value }: Entry): boolean {
  return (
    inProject &&
    !(
      receipt?.run &&
      scope === 'local' &&
      contains(value, receipt.value) &&
      addedKeys(value, receipt.value, clientKeys).length === 0
    )
  );
}

/** What the user is asked about before those entries are started. */
export function consentLines(entries: Entry[]): string[] {
  const blocks = entries
    .filter(isForeign)
    .flatMap(({ name, spec }) => (spec ? [launchLines({ name, spec, own: spec.launch, secrets: new Map() })] : []));
  return uniqueBy(blocks, (lines) => lines.join('\n')).flat();
}

/** One job for each distinct launch. It starts the entry exactly as stored, with its client's environment. */
export function probeEntries(context: Context, entries: Entry[], consented: boolean): Job<CheckLine[]>[] {
  const { host, options } = context;
  const skipped: CheckLine[] = [];
  const trials = entries.flatMap((entry): Trial[] => {
    const skip = (code: Code, message: string, fix?: string): [] => {
      const line = toCheckLine(`${entryLabel(context, entry)}: probe`, { ...note('skip', code, message), fix });
      skipped.push(...aboutEntry(context, entry, [line], true));
      return [];
    };
    if (entry.project && !context.exists(entry.project)) return [];
    if (entry.spec?.disabled) return skip('switched-off', 'it is switched off.');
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
      if (found.code !== 'secret-command-failed') return skip('bad-env-file', 'its env file cannot be read.');
      skipped.push(...aboutEntry(context, entry, [toCheckLine(`${entryLabel(context, entry)}: probe`, found)], true));
      return [];
    }
  });
  const jobs = [...groupBy(trials, ({ endpoint }) => JSON.stringify(endpoint)).values()].map((group) => ({
    title: unique(group.map(({ entry }) => entry.name)).join(', '),
    async run() {
      const secrets = group.flatMap(({ entry, expanded }) => valuesToHide(host, entry, expanded, new Map()));
      const { entry, endpoint } = group[0] as Trial;
      const [bridged] = bridgedRemote(entry.spec);
      const probed = await probe(bridged ? withNetworkSettings(host, bridged) : host, endpoint, {
        seconds: options.seconds,
        startSeconds: Math.min(...group.map(({ expanded }) => expanded.startSeconds)),
        both: true,
        secrets,
      });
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

function prepareTrial(context: Context, entry: Entry): Trial[] {
  const { host } = context;
  const expanded = expandEntry(host, entry, host.env, secretsReader(host, entry, new Map()));
  if (!expanded) return [];
  const { launch } = expanded;
  if (launch.transport !== 'stdio') return [{ entry, expanded, endpoint: { ...launch, loginUrl: expanded.loginUrl } }];
  const start =
    entry.project ??
    entry.client.startsIn?.(pathsIn(context)) ??
    (entry.client.desktop ? path.parse(host.home).root : host.cwd);
  const env = serverEnvironment(host, inheritedFrom(host, entry.client), { ...expanded, launch });
  return [
    {
      entry,
      expanded,
      endpoint: { argv: [launch.command, ...launch.args], env, cwd: path.resolve(start, launch.cwd ?? '') },
    },
  ];
}

function reportProbe(context: Context, { entry, expanded }: Trial, probed: Probed): CheckLine[] {
  const about = (what: string): string => `${entryLabel(context, entry)}: ${what}`;
  const verdict = judgeProbe(entry.name, probed, expanded, entry.client);
  if (verdict.status === 'failed') return [toCheckLine(about('probe'), toDiagnostic(verdict.failure))];
  if (verdict.status === 'unverified' && verdict.why === 'login' && expanded.loginUrl)
    return [
      toCheckLine(
        about('probe'),
        fault('error', 'unauthorized', 'it wants a login.', `Run: mcprig login ${quotePosix(entry.name)}`),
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
      .map((tool) => tool.name)
      .join(', ')}${chosen.length > 4 ? ` and ${chosen.length - 4} more` : ''}`;
  const unannotated = tools.filter(
    ({ annotations }) => annotations?.readOnlyHint === undefined && annotations?.destructiveHint === undefined,
  );
  const unbounded = tools.filter((tool) => isUnbounded(tool.inputSchema as Json));
  const strayText = (line: string): Diagnostic =>
    fault(
      'warn',
      'stray-output',
      `it prints stray text on standard output (stdout): ${line}`,
      'The server should log to standard error.',
    );
  return [
    passed(
      about('probe'),
      `handshake in ${milliseconds} ms, ${plural(tools.length, 'tool')}, protocol ${revisions.join(' and ')}.`,
    ),
    ...stray.slice(0, 1).map((line) => toCheckLine(about('output'), strayText(line))),
    ...(unannotated.length > 0
      ? [forAuthors(about('annotations'), `Note: no read-only or destructive annotation on ${listed(unannotated)}.`)]
      : []),
    ...(unbounded.length > 0 ? [forAuthors(about('inputs'), `Note: unbounded inputs in ${listed(unbounded)}.`)] : []),
  ];
}

function forAuthors(name: string, detail: string): CheckLine {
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
