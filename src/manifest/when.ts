import type { Json } from '../formats/value.ts';
import { isMap, unique, valueAt } from '../formats/value.ts';
import type { Manifest, When } from './schema.ts';

/** What a `when` is evaluated against. If `client` is undefined, the `client` condition is ignored. */
interface Circumstances {
  platform: NodeJS.Platform;
  setup: { manifest: Manifest; answers?: Record<string, string> };
  client?: string;
}

export function applies(when: When | undefined, { platform, setup, client }: Circumstances): boolean {
  const answerTo = (name: string): Json =>
    valueAt(setup.answers, [name]) ?? valueAt(setup.manifest.inputs as Json, [name, 'default']) ?? '';
  return (
    (client === undefined || (when?.client?.includes(client) ?? true)) &&
    (when?.platform?.some((each) => each === platform || each === `${platform}-${process.arch}`) ?? true) &&
    Object.entries(when?.input ?? {}).every(([name, wanted]) => [wanted].flat().includes(answerTo(name) as string))
  );
}

/** Every `when` of a manifest. */
export function conditionsIn(manifest: Manifest): When[] {
  const { mcpServers = {}, hooks, skills, files = {}, rules, settings = {}, allowTools = {}, downloads } = manifest;
  const parts = [
    Object.values(mcpServers).flatMap((server) => server.alternatives ?? server),
    [hooks, skills, rules, downloads].flat(),
    Object.values(files).flatMap((own) => Object.values(own)),
    Object.values(settings).flatMap((own) => settingsIn(own).map(({ value }) => value)),
    Object.values(allowTools).flat(),
  ].flat();
  return parts.flatMap((part) => [valueAt(part as Json, ['when'])].filter(isMap));
}

/** The inputs that decide which parts apply. */
export function decidingInputs(manifest: Manifest): string[] {
  return manifest.inputs ? unique(conditionsIn(manifest).flatMap(({ input = {} }) => Object.keys(input))) : [];
}

/** Flattens a client's settings into paths and values. An object with `$add` or `$value` counts as one value. */
export function settingsIn(value: Json, path: string[] = []): { path: string[]; value: Json }[] {
  const isOne = !isMap(value) || (path.length > 0 && ('$add' in value || '$value' in value));
  return isOne ? [{ path, value }] : Object.entries(value).flatMap(([key, child]) => settingsIn(child, [...path, key]));
}

/** The tools of a server that `allowTools` approves here. */
export function approvedTools(server: string, circumstances: Circumstances): string[] {
  const { allowTools = {} } = circumstances.setup.manifest;
  const listed = Object.hasOwn(allowTools, server) ? allowTools[server] : [];
  return (listed ?? []).flatMap((item) =>
    typeof item === 'string' ? item : applies(item.when, circumstances) ? item.tools : [],
  );
}
