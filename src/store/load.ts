import { addCustomClients } from '../clients/custom.ts';
import type { Host } from '../host/host.ts';
import { followMoves } from './moves.ts';
import { stateShape } from './shapes.ts';
import type { State } from './state.ts';
import { emptyState, readStored, statePath } from './state.ts';

/** Loads the state, and updates its paths if the home folder or a project has moved. */
export function loadState(host: Host): State {
  const stored = readStored<State>(host, statePath(host, 'receipts.json'), stateShape);
  for (const { manifest } of stored?.setups ?? []) addCustomClients(manifest.customClients);
  return followMoves(host, { ...emptyState(), ...stored });
}
