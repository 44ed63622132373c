import path from 'node:path';
import type { Dialect } from '../clients/dialect.ts';
import { findEntryError } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { mark } from '../clients/references.ts';
import type { ServerSpec, StdioLaunch } from '../clients/spec.ts';
import type { Fields } from '../clients/write-entry.ts';
import { writeEntry } from '../clients/write-entry.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { compact, equal, leaves, valueAt, withValue } from '../formats/value.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { readDelivery } from '../launch/remote.ts';
import { unwrap } from '../launch/wrapper.ts';
import { merged } from './merge.ts';

// An existing entry that works and is equivalent to the wanted server is left as written.

interface EquivalenceOptions {
  /** The file is shared. Teammates rely on how its entry gets keys and finds the project, so those may differ. */
  isShared: boolean;
  /** The user has chosen between the client's own connection and the bridge. */
  isRouteChosen: boolean;
  exists: (file: string) => boolean;
}

/** The fields that an entry has now, if writing `wanted` into it would change only its spelling. */
export function fieldsAsFound(
  dialect: Dialect,
  found: Json,
  wanted: Fields,
  written: Json | undefined,
  latitude: EquivalenceOptions,
): Fields | undefined {
  const after = merged(found, wanted, written);
  if (equal(found, after) || findEntryError(dialect, found)) return undefined;
  const [present, next] = [found, after].map((value) => readEntry(dialect, value)) as [ServerSpec, ServerSpec];
  const isChanged = (path: string[]): boolean => !equal(valueAt(found, path), valueAt(after, path));
  // mcprig reads more spellings than a client does, so the entry must be one that mcprig could have written.
  const spelling = dialect.alsoAccepts?.find(
    ({ type, urlKey = 'url' }) => valueAt(found, ['type']) === type && valueAt(found, [urlKey]) !== undefined,
  );
  const rewrite = (own: Dialect, spec: ServerSpec): Fields | undefined =>
    writeEntry(own, String(valueAt(found, ['name'])), { ...spec, disabled: undefined }, found).fields;
  const rewritten = rewrite(spelling ? { ...dialect, http: spelling, sse: spelling } : dialect, present);
  const nextWritten = rewrite(dialect, next);
  const isAccepted =
    rewritten &&
    leaves(rewritten.value).every((path) =>
      valueAt(found, path) === undefined
        ? rewritten.implied.some((each) => equal(each, path))
        : isSameShape(
            valueAt(found, path),
            valueAt(rewritten.value, path),
            path.at(-1) === (dialect.typeKey ?? 'type'),
          ),
    );
  // A change to a key that is not part of the spec, such as sandbox rules, always counts as a difference.
  const isRead = (path: string[]): boolean =>
    [rewritten, nextWritten].some((fields) => valueAt(fields?.value, path) !== undefined);
  if (
    !isAccepted ||
    ![...leaves(found), ...leaves(after)].filter(isChanged).every(isRead) ||
    !hasSameMeaning(present, next, latitude)
  )
    return undefined;
  const own = leaves(found).filter((path) => isChanged(path) || valueAt(wanted.value, path) !== undefined);
  const value = own.reduce((each, path) => withValue(each, path, valueAt(found, path)) as JsonMap, {} as JsonMap);
  return { ...wanted, value, absent: [] };
}

function isSameShape(found: Json | undefined, written: Json | undefined, isExact: boolean): boolean {
  return isExact ? equal(found, written) : typeof found === typeof written;
}

function hasSameMeaning(present: ServerSpec, next: ServerSpec, latitude: EquivalenceOptions): boolean {
  const settings = ({ timeout, startupTimeout, denyTools, onlyTools, disabled }: ServerSpec): unknown[] => [
    timeout,
    startupTimeout,
    denyTools?.toSorted(),
    onlyTools?.toSorted(),
    disabled,
  ];
  if (!equal(settings(present), settings(next))) return false;
  const [was, now] = [readDelivery(present), readDelivery(next)];
  if (!was && !now) return startsSameProcess(present, next, latitude);
  if (!was || !now || !equal([was.remote, was.login], [now.remote, now.login])) return false;
  return was.via === 'native' && (now.via === 'native' || (latitude.isShared && !latitude.isRouteChosen));
}

function startsSameProcess(present: ServerSpec, next: ServerSpec, { isShared, exists }: EquivalenceOptions): boolean {
  const [was, now] = [present.launch, next.launch] as [StdioLaunch, StdioLaunch];
  const [wasWrapped, nowWrapped] = [was, now].map(({ command, args }) => unwrap([command, ...args])?.self);
  const describe = (spec: ServerSpec): unknown => {
    const { env, envFile = spec.envFile, percent, inProject: _, ...process } = decodeLaunch(spec.launch as StdioLaunch);
    // An optional pass-through only matters on a machine with no secret file.
    const isPassThrough = ([name, text]: [string, string]): boolean =>
      isShared && text === mark({ kind: 'env', name, fallback: '' });
    return compact({
      ...(process as unknown as JsonMap),
      envFile,
      // The wrapper is needed where the client would change an argument.
      percent: decodeLaunch(now).percent && percent,
      env: Object.fromEntries(Object.entries(env).filter((variable) => !isPassThrough(variable))),
      passEnv: isShared ? undefined : spec.passEnv?.toSorted(),
    });
  };
  if (!equal(describe(present), describe(next))) return false;
  if (isShared)
    return (
      (wasWrapped ?? ['mcprig']).join() === 'mcprig' &&
      (wasWrapped !== undefined || !nowWrapped || decodeLaunch(now).inProject === true)
    );
  if (!wasWrapped) return equal(was, now);
  return nowWrapped ? equal(was, now) : wasWrapped.every((word) => path.isAbsolute(word) && exists(word));
}
