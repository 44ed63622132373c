import type { Client } from '../clients/client.ts';
import { equal, type Json, unique } from '../formats/value.ts';
import { trackedFiles } from '../host/git.ts';
import { within } from '../host/host.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import type { KindName, Placement } from '../store/state.ts';
import { assetKind } from './asset.ts';
import { excludeKind } from './exclude.ts';
import { treeLabel } from './file-tree.ts';
import { hookKind } from './hook.ts';
import type { Kind, Target } from './kind.ts';
import { permissionKind } from './permission.ts';
import { rulesKind } from './rules.ts';
import { secretKind } from './secret.ts';
import { serverKind } from './server.ts';
import { settingKind } from './setting.ts';
import { skillKind } from './skill.ts';

/** Every kind, in the order in which a client's claims are made. */
export const kinds: Record<KindName, Kind> = {
  server: serverKind,
  permission: permissionKind,
  hook: hookKind,
  rules: rulesKind,
  skill: skillKind,
  asset: assetKind((client, setup, at) =>
    Object.values(kinds).flatMap((kind) => (kind === kinds.asset ? [] : (kind.files?.(client, setup, at) ?? []))),
  ),
  setting: settingKind,
  exclude: excludeKind,
  secret: secretKind,
  switch: {
    label: (names) =>
      unique(names)
        .map((name) => `${name}'s off switch`)
        .join(', '),
  },
  link: { label: (names) => `the link to the skill ${unique(names).join(', ')}` },
  copy: { label: (names) => `a private copy of ${unique(names).join(', ')}` },
  file: { label: (names) => unique(names).join(', ') },
  declaration: { label: (names) => unique(names).join(', '), auxiliary: true },
  pack: { label: treeLabel('pack'), isTree: true },
  network: { label: (names) => unique(names).join(', '), followsShell: true },
  mention: { label: (names) => `the settings that name ${unique(names).join(', ')}` },
  line: { label: () => 'the PATH line' },
};

/** The server that a claim or receipt is for, if it is for one. */
export function findOwningServer({ kind, name }: Pick<Target, 'kind' | 'name'>): string | undefined {
  return kinds[kind].serverOf?.(name);
}

export function isSame({ kind }: Pick<Target, 'kind'>, a: Json | undefined, b: Json | undefined): boolean {
  return (kinds[kind].same ?? equal)(a, b);
}

/** At local scope: the files of these clients that a setup would write, and that git tracks. */
export function trackedIn(context: Context, setup: Placement, chosen: Client[]): Promise<Set<string>> {
  const { manifest = { mcpServers: {} }, scope, project = '' } = setup;
  const asked = Object.values(kinds).filter(
    (kind) => kind === serverKind || kind.manifestKeys?.some((key) => manifest[key]),
  );
  const files = (scope === 'local' ? chosen : [])
    .flatMap((client) => asked.flatMap((kind) => kind.files?.(client, setup, pathsIn(context, project)) ?? []))
    .flatMap(({ file, holds }) => (file && !holds && within(project, file) ? [file] : []));
  return trackedFiles(context.host, project, unique(files));
}
