import { readEntry } from '../../clients/read-entry.ts';
import type { StdioLaunch } from '../../clients/spec.ts';
import { writeEntry } from '../../clients/write-entry.ts';
import { equal, type Json, leaves, valueAt, withValue } from '../../formats/value.ts';
import type { Context } from '../../inventory/context.ts';
import type { Entry } from '../../inventory/scan.ts';
import { without } from '../../kinds/merge.ts';
import { decodeLaunch, encodeLaunch } from '../../launch/encode.ts';
import { type ProcessSpec, unwrap } from '../../launch/wrapper.ts';
import { selfOf } from '../../resolve/paths.ts';

/** The process launch of a value in this entry's place, if it has one. */
export function launchIn(entry: Entry, value: Json | undefined): StdioLaunch | undefined {
  const launch = (value === entry.value ? entry.spec : readEntry(entry.at.dialect, value))?.launch;
  return launch?.transport === 'stdio' ? launch : undefined;
}

/** The entry with only those fields changed that make it start this process. */
export function withLaunch(context: Context, entry: Entry, value: Json, process: ProcessSpec, renewSelf = false): Json {
  const {
    at: { dialect },
    name,
    scope,
  } = entry;
  const launch = launchIn(entry, value) as StdioLaunch;
  if (!renewSelf && equal(process, decodeLaunch(launch))) return value;
  const [command, ...args] = (!renewSelf && unwrap([launch.command, ...launch.args])?.self) || [];
  const self = command ? { command, args, path: [] } : selfOf(context);
  const next = encodeLaunch(context.host, process, { dialect, portable: scope === 'project', self });
  const [was, now] = [launch, next].map((each) => writeEntry(dialect, name, { launch: each }, value).fields?.value);
  if (!now) return value;
  const differing = [...leaves(now), ...leaves(was)].filter((keys) => !equal(valueAt(was, keys), valueAt(now, keys)));
  // Where the user wrote the command and its arguments as one list, they change together.
  const isList = !dialect.commandList && Array.isArray(valueAt(value, ['command']));
  const changed =
    isList && differing.some(([key]) => key !== 'env') ? [...differing, ['command'], ['args']] : differing;
  return changed.reduce(
    (each, keys) =>
      valueAt(now, keys) === undefined ? without(each, keys) : (withValue(each, keys, valueAt(now, keys)) as Json),
    value,
  );
}
