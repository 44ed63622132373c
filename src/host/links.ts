import fs from 'node:fs';
import path from 'node:path';
import { isLink, namesIn } from './read.ts';

// The planner sees a folder's links as one JSON text that maps each link's name to its target.

export function readLinks(folder: string): Buffer {
  const links = namesIn(folder).filter((name) => isLink(path.join(folder, name)));
  return Buffer.from(
    `${JSON.stringify(Object.fromEntries(links.map((name) => [name, fs.readlinkSync(path.join(folder, name))])), null, 2)}\n`,
  );
}

/** Creates and deletes links, so that the folder matches the JSON in `text`. */
export function writeLinks(folder: string, before: string, text: string): void {
  const [old, wanted] = [before, text].map((each) => new Map(Object.entries<string>(JSON.parse(each)))) as [
    Map<string, string>,
    Map<string, string>,
  ];
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, target] of old) if (wanted.get(name) !== target) fs.unlinkSync(path.join(folder, name));
  for (const [name, target] of wanted)
    if (old.get(name) !== target) fs.symlinkSync(target, path.join(folder, name), 'junction');
}
