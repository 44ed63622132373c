import type { Detected, SetupRequest } from '../resolve/setup-request.ts';
import type { ServerChange } from './changes.ts';
import type { Removals } from './removal.ts';
import type { Reversal } from './reversal.ts';

/** What a command wants of the machine, as data. Whatever it does not mention stays as it is. */
export interface Desired {
  /** The setups to apply. Clients are detected for each that does not bring its own. */
  setups?: (SetupRequest | Detected)[];
  changes?: ServerChange[];
  /** Groups of setup and change ids. If any server in a group fails in any client, the whole group is skipped. */
  together?: string[][];
  /** Hand edits are overwritten, whatever the run's permissions. */
  overwrites?: boolean;
  /** Runs whose journals are lost, and that are to be forgotten. */
  lostRuns?: string[];
  /** The id of the previous run, if `undo` should reverse it together with this one. */
  joins?: string;
  /** A removal or a reversal is used instead of all the fields above. */
  removal?: Removals;
  reversal?: Reversal;
}
