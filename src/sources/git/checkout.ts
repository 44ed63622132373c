import fs from 'node:fs';
import path from 'node:path';
import { slug } from '../../formats/ids.ts';
import type { Host } from '../../host/host.ts';
import { memoize } from '../../host/memo.ts';
import { discard } from '../../host/write.ts';
import { handledFolders, keptFolder } from '../../store/kept.ts';
import { readRecord, unpack } from '../unpacked.ts';
import type { GitAddress } from './address.ts';

/** One commit's files on this machine. */
export interface Checkout {
  address: GitAddress & { commit: string };
  root: string;
}

/** The folder has the repository's name, since a skill or a plugin at its root may take its name from it. */
function checkoutFolder(host: Host, url: string, commit: string): string {
  const name = slug(/([^/:]+?)(?:\/?\.git)?$/.exec(url)?.[1] ?? 'repository');
  return path.join(keptFolder(host, 'git'), `${name}-${commit}`, name);
}

/** Undefined unless the address is pinned, and its commit has been fetched. */
export function findCheckout(host: Host, address: GitAddress): Checkout | undefined {
  const { url, commit } = address;
  const root = commit && checkoutFolder(host, url, commit);
  return root && readRecord(root) ? { address: { ...address, commit }, root } : undefined;
}

export async function fetchCheckout(host: Host, address: GitAddress): Promise<Checkout> {
  const { url, ref, commit, refAndPath } = address;
  const fetched = await fetchOnce(host, { url, ref, commit, refAndPath });
  return { ...fetched, address: { ...address, refAndPath: undefined, ...fetched.address } };
}

/** Memoized, since several setups may come from one repository. */
const fetchOnce = memoize(
  async (host: Host, given: GitAddress) => {
    const { fetchCommit } = await import('./fetch.ts');
    const kept = keptFolder(host, 'git');
    fs.mkdirSync(kept, { recursive: true, mode: 0o700 });
    const scratch = fs.mkdtempSync(path.join(kept, '.fetch-'));
    handledFolders(host).add(scratch);
    try {
      const { address, readFiles } = await fetchCommit(host, given, scratch);
      const root = checkoutFolder(host, address.url, address.commit);
      if (!readRecord(root)) {
        unpack(root, await readFiles());
        handledFolders(host).add(root);
      }
      return { address, root };
    } finally {
      discard(scratch);
    }
  },
  (address) => JSON.stringify(address),
);
