import type { Detected, SetupRequest } from '../resolve/setup-request.ts';
import type { ServerChange } from './changes.ts';
import type { Removals } from './removal.ts';
import type { Reversal } from './reversal.ts';

/** What a command wants of the machine, as data. Whatever it does not mention stays as it is. */
export interface Desired {
  /** The set-ups to apply. Clients are detected for each that does not bring its own. */
  setups?: (SetupRequest | Detected)[];
  changes?: ServerChange[];
  /** Groups of ids, of set-ups and changes. If a server of one fails in one client, the whole group is held back. */
  together?: string[][];
  /** Hand edits are overwritten, whatever the run's permissions. */
  overwrites?: boolean;
  /** Runs whose journals are lost, and that are to be forgotten. */
  lostRuns?: string[];
  /** The run just before, which `undo` takes back together with this one. */
  joins?: string;
  /** In place of all the above. */
  removal?: Removals;
  reversal?: Reversal;
}
