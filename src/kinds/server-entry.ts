import { readEntry } from '../clients/read-entry.ts';
import type { ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { type WrittenEntry, writeEntry } from '../clients/write-entry.ts';
import { equal, type Json, leaves, valueAt, withValue } from '../formats/value.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import type { Slot } from '../inventory/slots.ts';
import { decodeLaunch, encodeLaunch } from '../launch/encode.ts';
import { type ProcessSpec, unwrap } from '../launch/wrapper.ts';
import { findSelf } from '../resolve/paths.ts';
import { merged, without } from './merge.ts';

/** The process launch of a value in this entry's place, if it has one. */
export function launchIn(entry: Entry, value: Json | undefined): StdioLaunch | undefined {
  const launch = (value === entry.value ? entry.spec : readEntry(entry.at.dialect, value))?.launch;
  return launch?.transport === 'stdio' ? launch : undefined;
}

/** An entry's spec, changed to start this process. It keeps its current path to mcprig unless `renewSelf` is set. */
export function specStarting(
  context: Context,
  entry: Entry,
  value: Json,
  process: ProcessSpec,
  renewSelf = false,
): ServerSpec {
  const { dialect } = entry.at;
  const spec = readEntry(dialect, value) as ServerSpec;
  const launch = spec.launch as StdioLaunch;
  if (!renewSelf && equal(process, decodeLaunch(launch))) return spec;
  const [command, ...args] = (!renewSelf && unwrap([launch.command, ...launch.args])?.self) || [];
  const self = command ? { command, args, path: [] } : findSelf(context);
  return {
    ...spec,
    launch: encodeLaunch(context.host, process, { dialect, portable: entry.scope === 'project', self }),
  };
}

/** An entry's value with only those fields changed that make it start this process. */
export function withLaunch(context: Context, entry: Entry, value: Json, process: ProcessSpec, renewSelf = false): Json {
  const spec = specStarting(context, entry, value, process, renewSelf);
  return rewriteEntry({ ...entry, value }, entry.name, spec).value ?? value;
}

/** Rewrites an entry that no manifest manages to use this spec. The entry's other fields are kept. */
export function rewriteEntry(
  { at: { dialect }, value }: Pick<Slot, 'at' | 'value'>,
  name: string,
  spec: ServerSpec,
): WrittenEntry & { value?: Json } {
  const written = writeEntry(dialect, name, { ...spec, disabled: undefined }, value);
  if (!written.fields) return written;
  const own = readEntry(dialect, value);
  const [was, now] = [
    own && writeEntry(dialect, name, { ...own, disabled: undefined }, value).fields?.value,
    written.fields.value,
  ];
  if (!was || [own, spec].some((each) => each?.launch.transport !== 'stdio'))
    return { ...written, value: merged(value, written.fields, was) };

  // Only the fields whose meaning changes are written, so the others keep their spelling.
  const differing = [...leaves(now), ...leaves(was)].filter((keys) => !equal(valueAt(was, keys), valueAt(now, keys)));
  // Where the user wrote the command and its arguments as one list, they change together.
  const isList = !dialect.commandList && Array.isArray(valueAt(value, ['command']));
  const changed =
    isList && differing.some(([key]) => key !== 'env') ? [...differing, ['command'], ['args']] : differing;
  const next = changed.reduce(
    (each, keys) =>
      valueAt(now, keys) === undefined ? without(each, keys) : (withValue(each, keys, valueAt(now, keys)) as Json),
    value as Json,
  );
  return { ...written, value: next };
}
