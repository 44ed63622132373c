import path from 'node:path';
import type { Tool } from '@modelcontextprotocol/client';
import { isSwitchedOff } from '../clients/dialect.ts';
import { probeFailure } from '../engine/prove.ts';
import type { Run } from '../engine/run.ts';
import type { Entry } from '../engine/scan.ts';
import { secretsIn } from '../formats/secrets.ts';
import { contains, groupBy, isMap, type Json } from '../formats/value.ts';
import { exists } from '../host/read.ts';
import { type Expanded, envFileValues, expandEntry, inheritedFrom, serverEnvironment } from '../launch/as-client.ts';
import { type Probed, probe, type Target } from '../launch/probe.ts';
import { severalAtOnce } from '../launch/several.ts';
import { type Check, entryLabel } from './check.ts';

interface Trial {
  entry: Entry;
  expanded: Expanded;
  target: Target;
}

/** Whether an entry is someone else's code: it stands in a project's file, and not as mcprig wrote it with consent. */
export function needsConsent(entry: Entry): boolean {
  return (
    entry.inProject && !(entry.receipt?.run && entry.scope === 'local' && contains(entry.value, entry.receipt.value))
  );
}

/** Launches each entry exactly as stored, with its client's environment. Equal launches run once. */
export async function probeEntries(run: Run, entries: Entry[], consented: boolean): Promise<Check[]> {
  const checks: Check[] = [];
  const trials = entries.flatMap((entry): Trial[] => {
    const skip = (detail: string, fix: string | null = null): [] => {
      checks.push({ name: `${entryLabel(run, entry)}: probe`, status: 'skip', detail, fix });
      return [];
    };
    if (entry.project && !exists(entry.project)) return [];
    if (isSwitchedOff(entry.value)) return skip('it is switched off.');
    if (needsConsent(entry) && !consented)
      return skip(
        "its command comes from the project's own files, so starting it needs your consent.",
        'Read the entry, then add --yes.',
      );
    try {
      return trialOf(run, entry);
    } catch {
      return skip('its env file cannot be read.');
    }
  });
  const groups = [...groupBy(trials, ({ target }) => JSON.stringify(target)).values()];
  const results = await severalAtOnce(groups, async (group) => {
    const secrets = [...run.secrets, ...group.flatMap(({ entry }) => secretsIn(entry.value, true))];
    const probed = await probe(run.host, (group[0] as Trial).target, {
      seconds: run.options.seconds,
      both: true,
      secrets,
    });
    return group.flatMap((trial) => checksOf(run, trial, probed));
  });
  return [...results.flat(), ...checks];
}

function trialOf(run: Run, entry: Entry): Trial[] {
  const { host } = run;
  const expanded = expandEntry(host, entry, host.env);
  if (!expanded) return [];
  const { launch } = expanded;
  if (launch.transport !== 'stdio') return [{ entry, expanded, target: launch }];
  const start = entry.project ?? (entry.client.desktop ? path.parse(host.home).root : host.cwd);
  const cwd = path.resolve(start, launch.cwd ?? '');
  for (const value of envFileValues(host, expanded, cwd)) run.secrets.add(value);
  const env = serverEnvironment(host, inheritedFrom(host, entry.client), { ...expanded, launch });
  return [{ entry, expanded, target: { argv: [launch.command, ...launch.args], env, cwd } }];
}

function checksOf(run: Run, { entry, expanded }: Trial, probed: Probed): Check[] {
  const check = (status: Check['status'], detail: string, fix: string | null = null, about = 'probe'): Check => ({
    name: `${entryLabel(run, entry)}: ${about}`,
    status,
    detail,
    fix,
  });
  const { unset } = expanded;
  if (probed.status === 'login') return [check('ok', 'it is alive; the client will ask you to log in.')];
  if (
    probed.status !== 'ok' &&
    unset.length > 0 &&
    (probed.status === 'unauthorized' || unset.some((name) => name.startsWith('input:')))
  ) {
    return [check('skip', `it needs ${unset.join(', ')}, which only the client has.`)];
  }
  if (probed.status !== 'ok') {
    const { message, fix = null } = probeFailure(entry.name, probed);
    return [check('fail', message, fix)];
  }
  if (!probed.answersInitialize && entry.client.oldHandshakeOnly) {
    return [
      check(
        'fail',
        `it speaks only protocol revision ${probed.revisions[0]}, which ${entry.client.name} does not.`,
        'Ask its author to answer `initialize` too.',
      ),
    ];
  }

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
  return [
    check(
      'ok',
      `handshake in ${milliseconds} ms, ${tools.length} tool${tools.length === 1 ? '' : 's'}, protocol ${revisions.join(' and ')}.`,
    ),
    ...stray
      .slice(0, 1)
      .map((line) =>
        check(
          'warn',
          `it prints stray text on standard output (stdout): ${line}`,
          'The server should log to standard error.',
          'output',
        ),
      ),
    ...(unannotated.length > 0
      ? [check('ok', `Note: no read-only or destructive annotation on ${listed(unannotated)}.`, null, 'annotations')]
      : []),
    ...(unbounded.length > 0 ? [check('ok', `Note: unbounded inputs in ${listed(unbounded)}.`, null, 'inputs')] : []),
  ];
}

/** Whether a schema takes a text or a list of any size. */
function isUnbounded(schema: Json | undefined): boolean {
  if (!isMap(schema)) return false;
  const types = [schema.type].flat();
  if (types.includes('string') && !['maxLength', 'enum', 'const'].some((key) => key in schema)) return true;
  if (types.includes('array') && !('maxItems' in schema)) return true;
  return [...Object.values(isMap(schema.properties) ? schema.properties : {}), schema.items, schema.anyOf, schema.oneOf]
    .flat()
    .some(isUnbounded);
}
