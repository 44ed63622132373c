import { equal, type Json, unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import type { KindName } from '../store/state.ts';
import { excludeKind } from './exclude.ts';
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
  setting: settingKind,
  exclude: excludeKind,
  secret: secretKind,
  switch: {
    label: (names) =>
      unique(names)
        .map((name) => `${name}'s off switch`)
        .join(', '),
  },
  copy: { label: (names) => `a private copy of ${unique(names).join(', ')}` },
  file: { label: (names) => unique(names).join(', ') },
  pack: { label: (names) => `${plural(names.length, 'file')} of the pack ${names[0]?.split('/')[0]}`, isTree: true },
  line: { label: () => 'the PATH line' },
};

/** The server that a claim or receipt is for, if it is for one. */
export function serverOf({ kind, name }: Pick<Target, 'kind' | 'name'>): string | undefined {
  return kinds[kind].serverOf?.(name);
}

export function isSame({ kind }: Pick<Target, 'kind'>, a: Json | undefined, b: Json | undefined): boolean {
  return (kinds[kind].same ?? equal)(a, b);
}
