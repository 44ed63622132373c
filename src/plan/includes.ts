import type { Path } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { compact, isEmpty, mapValues, unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { asLiteral, createPathReplacer } from '../manifest/variables.ts';
import { gitAddressText, pinnedAddress, readGitAddress } from '../sources/git/address.ts';
import { isForeignLayout } from '../sources/provenance.ts';
import type { Setup } from '../store/state.ts';
import { writes } from '../store/step.ts';
import type { Plan } from './plan.ts';
import { planFor } from './reconcile.ts';

// Edits the items of a manifest's `include` list.

/** A path that matches the `include` item with any of these sources. */
export function includePath(...sources: string[]): Path {
  return ['include', { like: unique(sources).flatMap((source): Json[] => [source, { source }]) }];
}

/** Builds an `include` item. A plugin's non-secret answers are stored in it, except in a team's manifest. */
export function includeItem(host: Host, setup: Setup, source: string): Json {
  const { follows, named, skipped, answers = {}, includedBy } = setup;
  const when = follows ? undefined : { client: named.filter((id) => !skipped.includes(id)) };
  const hasAnswers = isForeignLayout(setup) && !includedBy && !isEmpty(answers);
  const inputs = hasAnswers
    ? mapValues(answers, (answer) => createPathReplacer(host, undefined)(asLiteral(answer)))
    : undefined;
  return (when ?? inputs) ? compact({ source, when, inputs }) : source;
}

/** Whether an `include` item names exactly this setup's commit and ref. */
export function pinsCommit(text: string | undefined, { git }: Setup): boolean {
  const address = text === undefined ? undefined : readGitAddress(text);
  return address !== undefined && address.commit === git?.commit && address.ref === git?.ref;
}

/** Adds edits to a project's manifest when the plan adds, re-pins or removes a repository that it includes. */
export function withTeamIncludes(context: Context, plan: Plan, { isNamed }: { isNamed?: boolean }): Promise<Plan> {
  const claims: DirectClaim[] = [];
  const setups = plan.setups.map((change) => {
    const { before, after } = change;
    const setup = (after ?? before) as Setup;
    if (
      !setup.includedBy ||
      context.options.mode === 'check' ||
      (after ? pinsCommit(setup.includedBy.as, after) : !isNamed)
    )
      return change;
    const { file, as } = setup.includedBy;
    const text = gitAddressText(pinnedAddress(setup));
    const place = { file, format: 'json', shared: true } as const;
    const value = after && includeItem(context.host, after, text);
    claims.push({
      kind: 'file',
      name: `the manifest's include of ${setup.name}`,
      clients: [],
      place,
      path: includePath(as ?? text, text),
      value,
      scaffold: { scope: 'project' },
    });
    return { ...change, after: after && { ...after, includedBy: { file, as: text } } };
  });
  return prependManifestEdits(context, { ...plan, setups }, claims);
}

/** Prepends these manifest edits to the plan's steps. */
export async function prependManifestEdits(context: Context, plan: Plan, claims: DirectClaim[]): Promise<Plan> {
  const own = claims.length > 0 ? await planFor(context, plan.label, [], () => ({ first: claims })) : undefined;
  if (!own?.steps.some(writes)) return plan;
  if ([...own.drafts.keys()].some((real) => plan.drafts.has(real)))
    throw usageFailure('These changes edit the same manifest in different ways.', 'Make them one at a time.');
  return { ...plan, steps: [...own.steps, ...plan.steps], drafts: new Map([...own.drafts, ...plan.drafts]) };
}
