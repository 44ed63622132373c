import { equal, uniqueBy } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { PlacedDownload } from '../manifest/downloads.ts';
import { listDownloads } from '../manifest/downloads.ts';
import type { Plan } from '../plan/plan.ts';
import { resolveSetup } from '../resolve/resolve.ts';
import { redact } from '../secrets/redact.ts';
import { fetchDownload, findMissingDownloads } from '../sources/downloads.ts';
import { handledFolders, keepNamedFolders } from '../store/kept.ts';
import type { Run } from './operation.ts';
import type { Prepared } from './prepare.ts';
import { recollectClaims } from './prepare.ts';

// The manifests' downloads that a run needs.

export function neededDownloads({ host }: Context, { prepared }: Run): PlacedDownload[] {
  return uniqueBy(
    prepared.flatMap(({ setup }) => findMissingDownloads(host, setup)),
    ({ folder }) => folder,
  );
}

export function downloadPreview(context: Context, run: Run): string[] {
  return neededDownloads(context, run).map(
    ({ url }) => `# downloads ${redact(url)}, and checks it against the manifest's SHA-256`,
  );
}

/** Fetches a setup's downloads, then resolves it again to find the programs in them. */
export async function withDownloads(context: Context, prepared: Prepared): Promise<Staged<Prepared>> {
  if (!prepared.setup.manifest.downloads) return { value: prepared, diagnostics: [] };
  for (const each of findMissingDownloads(context.host, prepared.setup)) await fetchDownload(context.host, each);
  return {
    value: await recollectClaims(context, { ...prepared, ...resolveSetup(context, prepared).value }),
    diagnostics: [],
  };
}

/** Marks the checkouts and downloads that this run stopped using, and keeps those that an ejected entry needs. */
export function noteKeptFolders(host: Host, { setups, steps }: Plan): void {
  const given = setups.flatMap(({ before, after }) =>
    before && (before.git ?? before.manifest.downloads) && !equal(before, after) ? [before] : [],
  );
  if (given.length === 0) return;
  for (const { folder } of given.flatMap((setup) => [...(setup.git ? [setup] : []), ...listDownloads(host, setup)]))
    handledFolders(host).add(folder);
  keepNamedFolders(
    host,
    JSON.stringify(steps.flatMap(({ receipt, after }) => (receipt?.before && !receipt.after ? (after ?? []) : []))),
  );
}
