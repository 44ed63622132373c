import type { ServerSpec } from '../../clients/spec.ts';
import type { Json, JsonMap } from '../../formats/value.ts';
import { equal, isEmpty, valueAt } from '../../formats/value.ts';
import type { Entry } from '../../inventory/scan.ts';
import { findDestination } from '../../launch/remote.ts';
import { inputsIn } from '../../manifest/inputs.ts';
import { namesInput } from '../../manifest/parts.ts';
import type { Override, Server } from '../../manifest/schema.ts';
import { withEntryReferences } from '../../resolve/entry-references.ts';
import { secretNames } from '../../secrets/literals.ts';
import type { Exported } from './server.ts';

// Clients may define the same name differently. A manifest then has one server, with an override under `clients` for
// each client that differs.

/** Entries that a manifest describes in the same way. */
export interface Variant {
  entries: Entry[];
  exported: Exported;
  filters: Pick<Override, 'denyTools' | 'onlyTools'>;
}

export interface Joined {
  base: Variant;
  /** The base's server, with only those settings that all clients share. */
  server: Server;
  /** By client id. */
  parts: Record<string, Override>;
  /** The variants whose differences a client override cannot express. */
  apart: Variant[];
}

const settingKeys = ['timeout', 'startupTimeout', 'login'] as const;

/**
 * Merges variants into one server. The base is the variant that leaves out the fewest entries; ties go to one
 * that works in every client, and then to the most common.
 */
export function joinVariants(variants: Variant[]): Joined {
  const count = (some: Variant[]): number => some.flatMap(({ entries }) => entries).length;
  const hasPrompt = ({ entries }: Variant): boolean => JSON.stringify(entries[0]?.spec).includes('\\u0000input:');
  const cost = ({ base, apart }: Joined): number[] => [
    count(apart),
    Number(hasPattern(base.filters) || base.exported.isBound),
    Number(hasPrompt(base)),
    -count([base]),
  ];
  const isCheaper = (a: Joined, b: Joined): number =>
    cost(a)
      .map((each, at) => each - (cost(b)[at] as number))
      .find(Boolean) ?? 0;
  return variants.map((base) => joinTo(base, variants)).sort(isCheaper)[0] as Joined;
}

/** Whether a tool filter has a wildcard. Only the client that it came from is known to support that. */
export function hasPattern({ denyTools = [], onlyTools = [] }: Variant['filters']): boolean {
  return [...denyTools, ...onlyTools].some((tool) => /[*?]/.test(tool));
}

function joinTo(base: Variant, variants: Variant[]): Joined {
  const shared = settingKeys.filter((key) =>
    variants.every(
      ({ exported, entries }) =>
        equal(exported.server[key], base.exported.server[key]) || !entries.some(({ at }) => at.dialect[key]),
    ),
  );
  const server = Object.fromEntries(
    Object.entries(base.exported.server).filter(
      ([key]) => !settingKeys.some((each) => each === key && !shared.includes(each)),
    ),
  );
  const filters = hasPattern(base.filters) ? {} : base.filters;
  const parts: Joined['parts'] = {};
  const apart = variants.filter((variant) => {
    const part = describeDifference({ ...base, filters }, server, variant);
    for (const { client } of part && !isEmpty(part as Json) ? variant.entries : []) parts[client.id] = part as Override;
    return !part;
  });
  return { base, server, parts, apart };
}

/** The client override for `other`. Undefined if none can express it, as with another transport or other secrets. */
function describeDifference(base: Variant, server: Server, other: Variant): Override | undefined {
  const own = other.exported.server;
  const hasOtherValue = Object.entries(other.exported.values).some(
    ([key, value]) => (base.exported.values[key] ?? value) !== value,
  );
  if ((own.url === undefined) !== (server.url === undefined) || hasOtherValue) return undefined;
  // Treat a client's prompt as equal to the secret or input that the base has in the same position.
  const spec = other.entries[0]?.spec as ServerSpec;
  const [wanted, found] = [base, other].map(({ exported }) =>
    withEntryReferences({ inputs: exported.inputs }, exported === base.exported ? server : own, spec),
  ) as [JsonMap, JsonMap];
  const differs = (...path: string[]): boolean =>
    ![valueAt(wanted, path), valueAt(found, path)].every(isEmpty) &&
    !equal(valueAt(wanted, path), valueAt(found, path));
  const part: JsonMap = {};
  for (const key of ['command', 'args', 'url', 'type', 'cwd', 'envFile'] as const)
    if (differs(key)) part[key] = own[key] ?? (key === 'args' ? [] : null);
  for (const key of settingKeys) if (own[key] !== undefined && differs(key)) part[key] = own[key] as Json;
  for (const key of ['env', 'headers'] as const) {
    const names = Object.keys({ ...server[key], ...own[key] }).filter((name) => differs(key, name));
    if (names.length > 0) part[key] = Object.fromEntries(names.map((name) => [name, own[key]?.[name] ?? null]));
  }
  for (const key of ['denyTools', 'onlyTools'] as const)
    if (!equal(base.filters[key], other.filters[key])) part[key] = other.filters[key] ?? [];
  const [ofBase, ofOther] = [base, other].map(({ exported }) => listSecrets(exported)) as [string[], string[]];
  const lacking = ofBase.filter((key) => !ofOther.includes(key));
  if (ofOther.some((key) => !ofBase.includes(key)) || (lacking.length > 0 && ofOther.length > 0)) return undefined;
  if (lacking.length > 0) part.secrets = [];

  const text = JSON.stringify(part);
  const namesSecret = Object.entries(other.exported.inputs).some(
    ([key, { secret }]) => secret && namesInput(text, key),
  );
  // `${NAME}` is recognised only in the server's top-level keys, not in a client override.
  const namesVariable = /\$\{(?!=|input:|(?:project|workspaceFolder|home)\})/.test(text);
  const leadsElsewhere =
    secretNames(own).length > 0 && findDestination(spec) !== findDestination(base.entries[0]?.spec as ServerSpec);
  return namesSecret || namesVariable || leadsElsewhere ? undefined : part;
}

/** The secrets that a local server gets as whole variables or in its arguments. */
function listSecrets({ server, inputs }: Exported): string[] {
  return [...(server.secrets ?? []), ...inputsIn({ inputs }, server.args).filter((key) => inputs[key]?.secret)];
}
