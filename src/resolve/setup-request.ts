import type { Client } from '../clients/client.ts';
import type { FileTree } from '../formats/content.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import type { Check, Input, Manifest, Server } from '../manifest/schema.ts';
import type { SecretFile } from '../secrets/file.ts';
import type { Literal } from '../secrets/literals.ts';
import type { SetupChange } from '../store/journal.ts';
import type { Setup } from '../store/state.ts';

/** A setup as this run wants it, beside its record from before. */
export interface SetupRequest {
  setup: Setup;
  before?: Setup;
  /** What the setup's record must not hold: the credentials in the manifest's text, and its checks as written. */
  literals: Literal[];
  checks: Check[];
  /** A pack's files, by their paths from the manifest's folder, while they are not stored yet. Its launchers may be missing too. */
  carried?: FileTree;
  /** By server: secrets to use instead of those in its secret file. */
  stored?: Record<string, SecretFile>;
  /** It is updated as a side effect of another setup, so `--input` applies only to its new inputs. */
  keepsAnswers?: boolean;
  /** The user has run this pack's installer, or named the pack to set it up. */
  isInstalling?: boolean;
  /** The servers whose route or stored keys this run sets, so that their entries take that form. */
  rerouted?: string[];
  /**
   * Limits the run to these servers: `setup` and `before` contain nothing else. `stored` is the full record, and `rest`
   * is the full record with any rename applied.
   */
  part?: { servers: string[]; stored?: Setup; rest?: Setup };
  /** It holds one user's overrides, and those hide tools that the team's manifest offers. */
  hidesTools?: boolean;
  /** The server was given on the command line, as with `add`, so the command's flags choose its clients. */
  isGiven?: boolean;
  /** For a server of the machine's file: its part of that file, and the setup that was read from that part. */
  declaration?: Declaration;
  /** The manifest alone says which clients get its servers, so `--client` only limits the run. */
  hasFixedClients?: boolean;
  /** The run takes it over from the user's own entries. If it fails, those stay as they are. */
  isAdopting?: boolean;
  /** Its servers come from a registry's record in this run, whoever's manifest they go into. */
  isForeign?: boolean;
  /** It was deleted from the machine's file, so everything that it owns is removed. */
  isEnding?: boolean;
  /** The servers that the run switches on in the clients that it selects. */
  enabling?: string[];
  /** Diagnostics from interpreting the manifest. */
  diagnostics: Diagnostic[];
}

interface Declaration {
  written: Manifest;
  setup: Setup;
  /** The part no longer matches the stored record, so it was interpreted again. */
  isReread: boolean;
}

interface TargetClients {
  /** The clients that this run sets up. */
  clients: Client[];
  /** The clients that the manifest no longer lists. Their entries are removed. */
  dropped: string[];
  /** At local scope: the project's files that git tracks, and that are therefore not ours to write. */
  tracked: Set<string>;
}

/** A request with its clients. Its setup remembers what the flags and the user have chosen. */
export interface Detected extends SetupRequest, TargetClients {
  /** How other setups give up the server names that this one takes over. */
  takenFrom: SetupChange[];
  /** Clients that are included only because a server's `when.client` lists them. They get only those servers. */
  guests?: string[];
  /** By server and client id: the server with the references that the client's entry has, where that stays as it is. */
  forms?: Map<string, Record<string, Server>>;
}

/** The questions that a terminal can answer. */
export interface Ask {
  clients: (found: Client[], preselected: boolean) => Promise<string[]>;
  /** Empty if an optional one is left unanswered. */
  input: (name: string, input: Input, server?: string) => Promise<string>;
  confirm: (question: string) => Promise<boolean>;
  /** The position of the choice. */
  choose: (question: string, choices: string[]) => Promise<number>;
}
