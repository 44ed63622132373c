import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import type { PathContext } from '../clients/paths.ts';
import type { RemoteLaunch } from '../clients/spec.ts';
import type { Fields } from '../clients/write-entry.ts';
import type { Format, Tree } from '../formats/document.ts';
import type { Path } from '../formats/path.ts';
import { type Json, type JsonMap, unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { Manifest } from '../manifest/schema.ts';
import type { Resolved } from '../resolve/resolve.ts';
import type { Created, Owner, Placement, Receipt, Setup } from '../store/state.ts';
import type { Edit, Step } from '../store/step.ts';

/** One part of one file, and the value that it should hold or was given. Claims and receipts both have this. */
export interface Target extends Omit<Receipt, 'owners' | 'adopted' | 'replaced' | 'run'> {
  /** Texts that mark older forms of the value, which it replaces. */
  replaces?: string[];
  /** For a file that is copied whole, whose value is only its digest. */
  content?: string;
}

/** A setup wants a value in one client. Everything that a manifest asks for becomes claims. */
export interface Claim extends Target {
  owner: Owner;
  setup: Setup;
  /** How the value merges into one that is there. Default: key by key. */
  fields?: Fields;
  /** Whether a value in its place is another server's, from which nothing may carry over. */
  isOtherServer?: (value: Json | undefined) => boolean;
  /** If the user has set a different value, it is kept unless `--force` is given. */
  yieldsToExisting?: true;
  /** Extra top-level keys that a new file needs. */
  scaffold?: JsonMap;
  /** The client dialect that a server's entry is written in. */
  dialect?: Dialect;
  /** The client's own CLI may add it. */
  viaCli?: Step['viaCli'];
  /** It starts mcprig itself. */
  usesSelf?: boolean;
  /** The server is switched off, so it is not started. */
  isOff?: boolean;
  /** It only keeps its receipt: the entry is left as it is, or is not in its file at all. */
  isHeld?: true;
  /** Edits that come first, such as switching the server off or on as its manifest asks. */
  switching?: DirectClaim[];
  /** The remote server that it reaches through the bridge. */
  bridged?: RemoteLaunch;
}

/** A value is to be set or taken out once, with no setup to own it: a secret file, a repair, someone else's entry. */
export interface DirectClaim extends Pick<Target, 'kind' | 'name' | 'place' | 'path'> {
  value: Json | undefined;
  clients: string[];
  /** For an entry that a setup owns: the fields that it keeps owning, recorded with their new values. */
  written?: Json;
  /** The setup that owns the entry gives up its ownership. */
  releases?: true;
  /** Nothing is written: the claim exists only so that the entry is probed. */
  keeps?: true;
  probe?: Step['probe'];
  /** For an item of a list: the names of the list's items, in the order that it is to follow. */
  order?: string[];
  spelling?: Step['spelling'];
  scaffold?: JsonMap;
  /** The step that this claim reverses, so that the exact bytes are restored. */
  reverses?: Step['reverses'];
  renames?: Step['renames'];
  turns?: Step['turns'];
}

/** A resolved setup with the receipts that count for it: this machine's, and its lock file's. */
export interface Claimant extends Resolved {
  receipts: Map<string, Receipt>;
}

/** A file where a client keeps one kind. With `holds`, `file` is a folder and `holds` selects the files in it. */
export interface KindFile {
  file: string | undefined;
  format: Format;
  holds?: (relative: string) => boolean;
}

export interface ClaimInput {
  context: Context;
  resolved: Claimant;
  client: Client;
  /** This client's claims of the kinds before this one. */
  earlier: Claim[];
}

/** What mcprig knows that helps to tell its value from the user's. */
export interface Known {
  /** The value in its receipt. */
  written: Json | undefined;
  /** All claims and receipts of the kind. */
  peers: Target[];
}

export interface Found {
  value: Json | undefined;
  /** The user has moved the value somewhere that changes its meaning, so it must be removed and written again. */
  isMisplaced?: boolean;
  /** The edits that make it this value. */
  set(after: Json): Pick<Step, 'path' | 'edits'>;
  /** The edits that undo mcprig's value. `first` is the step that wrote it; pass it to restore what it replaced. */
  restore(original: Json | undefined, first: Step | undefined): Pick<Step, 'path' | 'edits'>;
}

/** A file while edits are made to it in memory. */
export interface Writer {
  tree: Tree;
  set(path: Path, value: Json | undefined): void;
  created: Created;
}

/** The behaviour specific to one kind of thing that mcprig writes. A plain keyed value needs only `label`. */
export interface Kind {
  /** Describes these items in a report. */
  label(names: string[]): string;
  /** The manifest keys that ask for it. */
  manifestKeys?: (keyof Manifest)[];
  /** Where a client keeps it. A lock file counts only for these files, and local scope skips those that git tracks. */
  files?(client: Client, setup: Placement, at: PathContext): KindFile[];
  /** What a setup asks of one client, and a diagnostic for what that client cannot have. */
  claims?(input: ClaimInput): Promise<(Claim | Diagnostic)[]> | (Claim | Diagnostic)[];
  /** Default: the value at the target's path. */
  find?(tree: Tree, target: Target, known: Known): Found;
  /** Default: sets the value at the edit's path. */
  write?(writer: Writer, edit: Edit): void;
  /** Equality as a client sees it. Default: by value. */
  same?(a: Json | undefined, b: Json | undefined): boolean;
  /** What a preview without the diff shows of a value. */
  describe?(step: Step): string | undefined;
  /** Keys in its value that a client writes by itself, and that are therefore not the user's additions. */
  clientKeys?(client: Client): string[];
  /** The server that the item with this name belongs to. */
  serverOf?(name: string): string;
  /** What the user must do in a client after an item of this kind is written. */
  advice?(client: Client): string | undefined;
  /** An item can be owned by only one setup at a time. */
  exclusive?: true;
  /** Items carry mcprig's marker, so they count as mcprig's even without a receipt. */
  marked?: true;
  /** An item that the user has edited becomes theirs, and removal silently leaves it. */
  yieldsToUser?: true;
  /** Each item is one file of a tree, named by its path. Reports describe the whole tree. */
  isTree?: true;
  /** Its values are copied from the current shell, so different values in another shell do not count as drift. */
  followsShell?: true;
  /** It only serves the other claims, so it is not reported by itself. */
  auxiliary?: true;
}

/** "hook a, b", or "3 hooks". */
export function countedLabel(noun: string): Kind['label'] {
  return (names) => (names.length > 2 ? `${names.length} ${noun}s` : `${noun} ${unique(names).join(', ')}`);
}
