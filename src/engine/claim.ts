import type { Fields } from '../clients/dialect.ts';
import type { Path } from '../formats/edit.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import type { Stored } from '../launch/as-client.ts';
import type { Group, Kind, Owner, Place, Setup } from './state.ts';

/** One part of one file should hold one value. Everything that a manifest asks for becomes claims. */
export interface Claim {
  kind: Kind;
  name: string;
  owner: Owner;
  setup: Setup;
  place: Place;
  /** For a hook, the path of its event's list. */
  path: Path;
  tag?: string;
  value: Json;
  scaffold?: JsonMap;
  /** For a server: how it merges into an existing entry, and how its client reads the result. */
  server?: { fields: Fields; stored: Omit<Stored, 'value'> };
  hook?: HookMarks;
}

/** How to know our handler among the user's, with no tag of our own. */
export interface HookMarks {
  matcher?: string;
  group?: Group;
  /** The launcher's name and the arguments. */
  signature: string[];
  replaces: string[];
}
