import type { Dialect } from '../clients/dialect.ts';
import type { Encoding } from '../formats/encoding.ts';
import type { Path } from '../formats/path.ts';
import type { Patch } from '../formats/rewrite.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import type { Scope } from '../manifest/schema.ts';
import type { ConfigFile, Group, KindName, Receipt } from './state.ts';

/** `keep` writes nothing. `edited` is a value that is left in place, since it is the user's. */
export type Action = 'add' | 'update' | 'adopt' | 'remove' | 'restore' | 'keep' | 'edited';

/** One value changes from `before` to `after`; undefined is absent. */
export interface Edit {
  path: Path;
  before?: Json;
  after?: Json;
  /** The value is a hook's handler, and its group is created and removed with it. */
  group?: Group;
}

/** What a run does about one claim. Plain data: the journal stores it, and `undo` reverses it. */
export interface Step {
  action: Action;
  kind: KindName;
  name: string;
  /** Empty for a step that serves the whole run, such as storing a secret. */
  clients: string[];
  place: ConfigFile;
  path: Path;
  before?: Json;
  after?: Json;
  edits: Edit[];
  receipt?: { before?: Receipt; after?: Receipt };
  scaffold?: JsonMap;
  /** For a client that refuses a BOM. */
  reencode?: { from: Encoding; to: Encoding };
  /** A new server that the client's own CLI may add. */
  viaCli?: { scope: Scope; project?: string };
  /** It is part of switching its server off or on, and is reported as that. */
  turns?: 'off' | 'on';
  /** The user's changes to the value, whether or not the step overwrites them. */
  handEdits?: HandEdits;
  /** The patches of the step that this one reverses: taking them back restores the exact bytes. Never stored. */
  reverses?: { run: string; patches: Patch[] };
  /** For a rename: the old entry's path. Another step removes it, and this step reuses its text. Never stored. */
  renames?: Path;
  /** The text that an item of a list had before it was taken out. Never stored. */
  spelling?: string;
  /** Probe the entry as the step leaves it. If that fails, the change with id `change` is dropped. Never stored. */
  probe?: { change: string; dialect: Dialect; scope: Scope; project?: string };
}

export interface HandEdits {
  /**
   * `lost-journal`: the user had the value before mcprig, and the record of it is gone. `erased-secret`: that record had a
   * secret which was erased. `own-value`: the user has another value, which mcprig never wrote.
   */
  cause: 'changed' | 'added' | 'lost-journal' | 'erased-secret' | 'own-value';
  /** Dotted; empty where the value is not a map. */
  keys: string[];
}

export function writes(step: Step): boolean {
  return step.edits.length > 0;
}

/** The step that undoes a performed step. */
export function reversed(step: Step, reverses?: Step['reverses']): Step {
  const opposites: Partial<Record<Action, Action>> = {
    add: 'remove',
    remove: 'add',
    adopt: 'restore',
    restore: 'adopt',
  };
  return {
    ...step,
    action: opposites[step.action] ?? step.action,
    before: step.after,
    after: step.before,
    edits: step.edits.toReversed().map((each) => ({ ...each, before: each.after, after: each.before })),
    receipt: step.receipt && { before: step.receipt.after, after: step.receipt.before },
    reencode: step.reencode && { from: step.reencode.to, to: step.reencode.from },
    turns: step.turns && (step.turns === 'off' ? 'on' : 'off'),
    viaCli: undefined,
    handEdits: undefined,
    reverses,
  };
}
