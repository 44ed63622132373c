// Starts an entry exactly as it is stored, with its client's environment: for `doctor`, `tools` and `call`.

import path from 'node:path';
import { withNetworkSettings } from '../bridge/network.ts';
import { quotePosix } from '../formats/shell.ts';
import { contains, uniqueBy } from '../formats/value.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { findPolicyFaultHere } from '../inventory/policy.ts';
import { type Entry, isOff } from '../inventory/scan.ts';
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
import type { ProbeOptions } from '../probe/probe.ts';
import { type Endpoint, type Probed, probe } from '../probe/probe.ts';
import { judgeProbe } from '../probe/verdict.ts';

export interface Trial {
  entry: Entry;
  expanded: Expanded;
  endpoint: Endpoint;
}

/** Whether an entry is untrusted: it is in a project's file, and is not exactly what mcprig wrote with consent. */
export function isForeign({ inProject, receipt, scope, value }: Entry): boolean {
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

/** The commands to show when asking for consent to start untrusted entries. */
export function consentLines(entries: Entry[]): string[] {
  const blocks = entries
    .filter(isForeign)
    .flatMap(({ name, spec }) => (spec ? [launchLines({ name, spec, own: spec.launch, secrets: new Map() })] : []));
  return uniqueBy(blocks, (lines) => lines.join('\n')).flat();
}

export function prepareTrial(context: Context, entry: Entry): Trial[] {
  const { host } = context;
  const expanded = expandEntry(host, entry, host.env, secretsReader(host, entry, new Map()));
  if (!expanded) return [];
  const { launch } = expanded;
  if (launch.transport !== 'stdio') return [{ entry, expanded, endpoint: { ...launch, loginKey: expanded.loginKey } }];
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

/** Runs one probe for a group of entries that have the same launch. */
export function runTrials(
  { host, options }: Context,
  group: Trial[],
  more: Pick<ProbeOptions, 'both' | 'use'> = {},
): Promise<Probed> {
  const { entry, expanded, endpoint } = group[0] as Trial;
  const [bridged] = bridgedRemote(entry.spec);
  return probe(bridged ? withNetworkSettings(host, bridged) : host, endpoint, {
    seconds: options.seconds,
    startSeconds: more.both ? Math.min(...group.map((each) => each.expanded.startSeconds)) : undefined,
    triesSse: !expanded.loginKey && group.some((each) => each.entry.client.triesSse),
    secrets: group.flatMap((each) => valuesToHide(host, each.entry, each.expanded, new Map())),
    ...more,
  });
}

/** Why an entry may not be started now, if there is a reason. */
export function findRefusal(context: Context, entry: Entry, consented: boolean): Failure | undefined {
  const { name, client } = entry;
  if (!entry.spec) return new Failure('malformed', `${name} has neither a command nor a URL.`, 'See: mcprig doctor');
  if (isOff(entry))
    return new Failure('switched-off', `${name} is switched off.`, `Run: mcprig enable ${quotePosix(name)}`);
  const blocked = findPolicyFaultHere(context, entry);
  if (blocked) return new Failure(blocked.code, `${name} in ${client.name}: ${blocked.message}`, blocked.fix);
  return isForeign(entry) && !consented
    ? usageFailure(
        `${name} comes from the project's own files, so starting it needs your consent.`,
        'Read the entry, then add --yes.',
        'needs-consent',
      )
    : undefined;
}

/** Why a probe did not get as far as a list of tools. */
export function explainFailure({ entry, expanded }: Trial, probed: Probed): Failure {
  const { name, client } = entry;
  const verdict = judgeProbe(name, probed, expanded, { ...client, triesSse: true });
  if (verdict.status === 'failed') return verdict.failure;
  return verdict.status === 'unverified' && verdict.variables.length > 0
    ? new Failure(
        'unset-variable',
        `${name} needs ${verdict.variables.join(', ')}, which this shell does not have.`,
        'Export that, then run the command again.',
      )
    : new Failure(
        'unauthorized',
        `${name} requires a login, and mcprig cannot reuse a client's login.`,
        `Run: mcprig login ${quotePosix(name)}`,
      );
}

/** Puts command-line clients first, because mcprig also runs in a shell's environment. */
export function inOrderOfTrial(entries: Entry[]): Entry[] {
  return entries.toSorted((a, b) => Number(a.client.desktop ?? 0) - Number(b.client.desktop ?? 0));
}
