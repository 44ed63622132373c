import type { Mention } from '../clients/client.ts';
import type { Tree } from '../formats/document.ts';
import type { Path } from '../formats/path.ts';
import type { Json, Key } from '../formats/value.ts';
import { isMap, withValue } from '../formats/value.ts';

export interface Renaming {
  from: string;
  to: string;
  /** The old name is still in use, so each mention is duplicated for the new name instead of replaced. */
  keepsOld?: boolean;
  /** The names of other servers, which a mention may match as well. */
  others?: string[];
}

export interface MentionEdit {
  path: Path;
  value: Json | undefined;
  renames?: Path;
  /** The text that had the old name. */
  text: string;
}

/** The edits that rename a server in one kind of client setting. */
export function mentionEdits(tree: Tree, mention: Mention, renaming: Renaming): MentionEdit[] {
  const { from, to, others = [] } = renaming;
  const hits = textsAt(tree, [], mention).flatMap(({ keys, text }) => {
    const next = mention.rename(text, from, to);
    // A wildcard, or a name that starts like this one, makes a text cover other servers too.
    const isShared =
      ['*', '.*'].some((wildcard) => text.includes(from + wildcard)) ||
      (mention.rename(next, to, from) !== text && mention.rename(text, to, from) === text) ||
      others.some(
        (other) => other.length > from.length && other.startsWith(from) && mention.rename(text, other, to) !== text,
      );
    return next === text ? [] : [{ keys, text, next, keepsOld: renaming.keepsOld === true || isShared }];
  });

  return hits.flatMap(({ keys, text, next, keepsOld }): MentionEdit[] => {
    if (mention.inKeys) {
      const [old, path] = [text, next].map((key) => [...(keys as string[]), key]) as [string[], string[]];
      const value = tree.get(old);
      if (keepsOld) return tree.peek(path) === undefined ? [{ path, value, text }] : [];
      return [
        { path, value, renames: old, text },
        { path: old, value: undefined, text },
      ];
    }
    const at = keys.findIndex((key) => typeof key === 'number');
    const [list, item] = [keys.slice(0, at) as string[], tree.get(keys.slice(0, at + 1)) as Json];
    const widens = keepsOld && mention.isPattern;
    if (widens && mention.rename(text, to, from) !== text) return [];
    const value = withValue(item, keys.slice(at + 1), widens ? `${text}|${next}` : next) as Json;
    return [{ path: [...list, { like: keepsOld && !widens ? [value] : [item, value] }], value, text }];
  });
}

function textsAt(
  tree: Tree,
  above: Key[],
  { keys, inKeys }: Pick<Mention, 'keys' | 'inKeys'>,
): { keys: Key[]; text: string }[] {
  const [key, ...rest] = keys;
  const value = tree.peek(above);
  const members: Key[] = Array.isArray(value) ? [...value.keys()] : isMap(value) ? Object.keys(value) : [];
  if (key !== undefined)
    return members
      .filter((member) => key === '*' || member === key)
      .flatMap((member) => textsAt(tree, [...above, member], { keys: rest, inKeys }));
  if (inKeys) return isMap(value) ? members.map((member) => ({ keys: above, text: String(member) })) : [];
  const text = tree.get(above);
  return typeof text === 'string' && above.some((each) => typeof each === 'number') ? [{ keys: above, text }] : [];
}
