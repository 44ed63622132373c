import { shortId } from '../formats/ids.ts';
import { uniqueBy } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { selectPathModule } from '../host/host.ts';
import type { Download, Manifest } from './schema.ts';
import { applies } from './when.ts';

/** A manifest's download that applies here, and the folder that it is unpacked into. */
export interface PlacedDownload extends Download {
  folder: string;
}

/**
 * Lists the downloads that apply here. Each gets a folder named by its checksum, so a new version never touches the
 * running one. If several have the same `to`, the first is used.
 */
export function listDownloads(
  host: Pick<Host, 'home' | 'env' | 'platform'>,
  { manifest, answers }: { manifest?: Manifest; answers?: Record<string, string> },
): PlacedDownload[] {
  const own =
    manifest?.downloads?.filter(({ when }) =>
      applies(when, { platform: host.platform, setup: { manifest, answers } }),
    ) ?? [];
  return uniqueBy(own, ({ to }) => to).map((download) => {
    const { sha256, url, name, strip } = download;
    return {
      ...download,
      folder: selectPathModule(host).join(
        folders(host).data,
        'downloads',
        `${sha256}-${shortId(name ?? fileNameIn(url), strip)}`,
        'files',
      ),
    };
  });
}

export function fileNameIn(url: string): string {
  return url
    .replace(/[?#].*/s, '')
    .split('/')
    .at(-1) as string;
}
