import { isEmpty, type Json, leaves, startsWith, unique, valueAt } from '../formats/value.ts';
import { type Dialect, toolsPath, transportKeys } from './dialect.ts';

/** Keys that a copy can drop: they do not affect how a server runs, or they only skip an approval prompt. */
const droppableKeys =
  /^(?:type|transport(?:Type)?|name|id|source|version|gallery|bundled|display_name|title|description|enabled|disabled|autoApprove|alwaysAllow|trust|tools|default_tools_approval_mode)$/;

/** The entry's keys that a ServerSpec cannot represent. `vital` ones affect authentication or permissions. */
export function uncarriedKeys(dialect: Dialect, entry: Json): { vital: string[]; others: string[] } {
  const { timeout, startupTimeout, headersPath = ['headers'], otherRemoteKeys = [], addsKeys = [] } = dialect;
  const nested = [
    ...Object.values(dialect.login ?? {}),
    headersPath,
    dialect.bearerPath ?? [],
    ...leaves(dialect.withHeaders),
    ...[dialect.denyToolsKey, dialect.onlyToolsKey].map((key) => toolsPath(dialect, key) ?? []),
  ];
  const own = [true, false].flatMap((isStdio) => Object.values(transportKeys(dialect, isStdio)).flat());
  const read = [...own, timeout?.key, startupTimeout?.key, dialect.denyToolsKey, dialect.onlyToolsKey, ...addsKeys];
  const lost = leaves(entry).filter((path) => {
    const [key = '', inner] = path;
    const value = valueAt(entry, path);
    if (isEmpty(value) || value === false || droppableKeys.test(key) || inner === 'enabled') return false;
    if (nested.some((known) => known.length > 1 && known[0] === key))
      return !nested.some((known) => known.length > 0 && startsWith(path, known));
    return !read.includes(key) || otherRemoteKeys.includes(key);
  });
  const names = unique(lost.map((path) => path.slice(0, 2).join('.')));
  const isVital = (name: string): boolean =>
    /auth|sandbox|key|bearer|secret|target|scope|tools|header|request/i.test(name);
  return { vital: names.filter(isVital), others: names.filter((name) => !isVital(name)) };
}
