import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { PathContext } from '../clients/paths.ts';
import { clients } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { note } from '../host/diagnostic.ts';
import { type Failure, usageFailure } from '../host/failure.ts';
import { within } from '../host/host.ts';
import { ownFolder, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { readCopied } from '../manifest/parts.ts';
import { scopes } from '../manifest/schema.ts';
import { applies } from '../manifest/when.ts';
import { filesBelow, treePath } from '../sources/tree.ts';
import { isPlainPath } from '../sources/unpacked.ts';
import type { Placement } from '../store/state.ts';
import { fileTreeKind, heldClaims, treeClaims, treeReader } from './file-tree.ts';
import type { Kind, KindFile } from './kind.ts';

/** A file from a manifest's `files`, copied into a client's folder. `keyed` lists the files reserved by other kinds. */
export function assetKind(keyed: (client: Client, setup: Placement, at: PathContext) => KindFile[]): Kind {
  const kind = fileTreeKind('asset', {
    manifestKeys: ['files'],
    files: (client, { scope }, at) => [{ file: ownFolder(client, scope, at), format: 'bytes', holds: () => true }],
    async claims(input) {
      const { context, resolved, client } = input;
      const { setup } = resolved;
      const circumstances = { platform: context.host.platform, setup, client: client.id };
      const items = Object.entries(setup.manifest.files?.[client.id] ?? {})
        .map(([target, item]) => ({ ...readCopied(item), name: treePath(target) }))
        .filter(({ when }) => applies(when, circumstances));
      if (items.length === 0 || setup.configFile) return [];
      const at = pathsIn(context, setup.project);
      const parent = ownFolder(client, setup.scope, at);
      if (!parent)
        return [note('skip', 'unsupported', `files: it has no folder of its own at ${setup.scope} scope.`, client.id)];
      const read = treeReader(
        context.host,
        resolved,
        items.map((item) => item.path),
      );
      if (!read) return heldClaims(resolved, 'asset', client.id);
      const reserved = clients.flatMap((each) => scopes.flatMap((scope) => keyed(each, { ...setup, scope }, at)));
      const trees = items.map((item) => {
        const [source, tree] = [treePath(item.path), read(treePath(item.path))];
        const files = tree[source] === undefined ? filesBelow(tree, source) : { '': tree[source] };
        for (const file of [
          ...Object.keys(files).map((each) => path.posix.join(item.name, each)),
          ...(item.replaces ?? []),
        ])
          refuseTarget(context, parent, file, reserved);
        return { ...item, parent, files };
      });
      return (await Promise.all(trees.map((tree) => treeClaims(input, 'asset', tree)))).flat();
    },
  });
  return {
    ...kind,
    label: (names) =>
      names.length === 1
        ? `the file ${names[0]}`
        : `${names.length} files in ${unique(names.map((name) => name.split('/')[0])).join(', ')}`,
  };
}

function refuseTarget(context: Context, parent: string, target: string, reserved: KindFile[]): void {
  const refuse = (cause: string, fix: string): Failure =>
    usageFailure(`"files" lists ${target}, which ${cause}.`, fix, 'invalid-manifest');
  if (!isPlainPath(target) || /^[~$]|^[A-Za-z]:/.test(target))
    throw refuse("is not inside the client's own folder", 'Use a relative path, such as agents/NAME.md.');
  // Some file systems ignore case.
  const real = (file: string): string => context.real(file).toLowerCase();
  const own = real(path.join(parent, target));
  const isReserved = ({ file, holds }: KindFile): boolean => {
    const relative = file ? within(real(file), own) : undefined;
    return relative !== undefined && (relative === '' || (holds?.(relative) ?? true));
  };
  const holdsOne = ({ file }: KindFile): boolean => Boolean(file && within(own, real(file)));
  if (reserved.some(isReserved) || reserved.some(holdsOne))
    throw refuse(
      'mcprig manages through another manifest key',
      'Use "mcpServers", "hooks", "rules", "skills" or "settings" for that.',
    );
}
