import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import type { Format } from '../formats/document.ts';
import { decode } from '../formats/encoding.ts';
import { parseJson } from '../formats/json.ts';
import { compact, groupBy, type Json } from '../formats/value.ts';
import { attempt, Failure } from '../host/failure.ts';
import { isProjectFile } from '../host/git.ts';
import { tilde, within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { MiB, readBytes } from '../host/read.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { withInherited } from '../inventory/context.ts';
import { kinds } from '../kinds/registry.ts';
import { lockShape } from '../store/shapes.ts';
import { type ConfigFile, type KindName, listOwnerClients, type Receipt, type Setup } from '../store/state.ts';

/** One thing that a team's setup owns in one of its shared files. */
interface Owned extends Pick<Receipt, 'path' | 'tag' | 'value' | 'group' | 'off'> {
  /** From the project's root, with forward slashes. */
  file: string;
  clients: string[];
}

/** mcprig.lock. `owned` is by kind and name, such as `server notes`. */
interface Lock {
  version: 1;
  owned: Record<string, Owned[]>;
}

/** The lock file of a team's `mcprig.json`. Other setups have none. */
export function lockPath({ scope, source, project }: Setup): string | undefined {
  const isProjectScope = scope === 'project' && source && path.basename(source) === 'mcprig.json';
  return isProjectScope && within(project as string, source)
    ? path.join(path.dirname(source), 'mcprig.lock')
    : undefined;
}

/**
 * The receipts in a setup's lock file. The file comes with the repository and is untrusted, so only receipts for the
 * listed clients' shared files are accepted.
 */
export const lockedReceipts: (context: Context, setup: Setup) => Receipt[] = memoize(
  (context: Context, setup: Setup) => {
    const file = lockPath(setup);
    if (!file || !context.exists(file)) return [];
    const { owned } = readLock(context, setup, file);
    return Object.entries(owned).flatMap(([label, list]) => {
      const [, kind, name = ''] = /^(\w+) (.*)$/s.exec(label) ?? [];
      return list.flatMap(({ file: relative, clients: ids, path: keys, tag, value, group, off }): Receipt[] => {
        const target = path.resolve(setup.project as string, relative);
        const known = clients.filter(({ id }) => ids.includes(id));
        const [format] = known.flatMap((client) => sharedFormat(context, setup, client, kind, target) ?? []);
        if (!format) return [];
        const owners = known.map(({ id }) => ({ setup: setup.id, client: id }));
        const place: ConfigFile = { file: target, format, shared: true };
        return [
          {
            kind: kind as KindName,
            name,
            place,
            path: keys,
            value,
            owners,
            ...(compact({ tag, group: group as Json | undefined, off }) as object),
          },
        ];
      });
    });
  },
  ({ id }) => id,
);

/** Sorted, with a line for each thing, so that two branches that change different servers merge. */
export function lockText({ id, project }: Setup, receipts: Receipt[]): string {
  const lines = (own: Receipt[]): string[] =>
    own.map(({ place, path: keys, owners, tag, value, group, off }) => {
      const file = path
        .relative(project as string, place.file)
        .split(path.sep)
        .join('/');
      const ids = listOwnerClients(owners.filter(({ setup }) => setup === id)).sort();
      const owned: Owned = { file, clients: ids, path: keys, tag, group, off, value };
      return `      ${JSON.stringify(owned)}`;
    });
  const blocks = [...groupBy(receipts, ({ kind, name }) => `${kind} ${name}`)].map(
    ([label, own]) => `    ${JSON.stringify(label)}: [\n${lines(own).sort().join(',\n')}\n    ]`,
  );
  return `{\n  "version": 1,\n  "owned": {\n${blocks.sort().join(',\n')}\n  }\n}\n`;
}

function readLock({ host, real }: Context, setup: Setup, file: string): Lock {
  const shown = tilde(host, file);
  const fix = 'If a merge left markers in it, keep the lines of both sides. Or delete it, then run: mcprig setup';
  if (!isProjectFile(setup.project as string, real(file)))
    throw new Failure('outside-project', `${shown} is a link that leads out of the project.`, 'Delete it.');
  const bytes = readBytes(file, 16 * MiB, shown) as Buffer;
  const lock = attempt(() => parseJson(decode(bytes).text).get([]) as unknown as Lock);
  if (Number(lock?.version) > 1)
    throw new Failure('newer-format', `${shown} was written by a newer mcprig.`, 'Upgrade mcprig.');
  if (lockShape.safeParse(lock).success) return lock as Lock;
  throw new Failure('invalid-file', `${shown} cannot be read.`, fix);
}

/** The format of a file, if this client keeps things of this kind in it at project scope. */
function sharedFormat(
  context: Context,
  setup: Setup,
  client: Client,
  kind: string | undefined,
  target: string,
): Format | undefined {
  const files = Object.hasOwn(kinds, kind ?? '')
    ? kinds[kind as KindName].files?.(client, setup, pathsIn(context, setup.project))
    : undefined;
  return files?.find(({ file, holds }) => {
    const relative = file && holds && within(file, target);
    return relative ? holds(relative) : !holds && file === target;
  })?.format;
}

/** The receipts that count for a setup: this machine's, and its lock file's. */
export const receiptsFor: (context: Context, setup: Setup) => Map<string, Receipt> = memoize(
  (context: Context, setup: Setup) => withInherited(context, lockedReceipts(context, setup)),
  (setup) => (setup.scope === 'project' ? setup.id : ''),
);
