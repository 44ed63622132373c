import path from 'node:path';
import { usageFailure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { isLink, realPath } from '../host/read.ts';
import type { WrittenManifest } from './paste.ts';
import { readEditable } from './paste.ts';
import { readSmallText } from './read-text.ts';

export function machineFilePath(host: Host): string {
  return path.join(folders(host).config, 'mcprig.json');
}

/** Whether a manifest's path leads to the machine's file, which may be a link into a dotfiles repository. */
export function isMachineFile(host: Host, source: string | undefined): boolean {
  return source !== undefined && path.isAbsolute(source) && realPath(source) === realPath(machineFilePath(host));
}

/** The machine's file as it is written. Undefined if it is missing or blank. */
export function readMachineFile(host: Host): WrittenManifest | undefined {
  const file = machineFilePath(host);
  const [text, shown] = [readSmallText(host, file), tilde(host, file)];
  if (text === undefined && isLink(file))
    throw usageFailure(
      `${shown} is a link to a file that does not exist.`,
      'Restore that file, or delete the link.',
      'invalid-manifest',
    );
  if (!text?.trim()) return undefined;
  const written = readEditable(text, shown);
  if (written.manifest.scope === 'user' && !JSON.stringify(written.manifest).includes('${project}')) return written;
  throw usageFailure(
    `${shown} applies to all projects, so it cannot have another scope or use \${project}.`,
    "Move that part into the project's own mcprig.json.",
    'invalid-manifest',
  );
}
