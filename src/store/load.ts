import { isMap } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { followMoves } from './moves.ts';
import type { State } from './state.ts';
import { emptyState, readStored, statePath } from './state.ts';

/** The stored state, with its paths brought to where the home folder and the projects are now. */
export function loadState(host: Host): State {
  const stored = readStored<State>(host, statePath(host, 'receipts.json'), isState);
  return followMoves(host, { ...emptyState(), ...stored });
}

/** Checked by hand, since a schema library would cost more than the rest of a small run. It may throw for a wrong shape. */
function isState({ setups = [], receipts = [], history = [], created = {}, ignored = {} }: State): boolean {
  const areStrings = (...values: unknown[]): boolean => values.every((value) => typeof value === 'string');
  return (
    setups.every(
      ({ id, scope, folder, manifest, launchers, named, skipped, excluded }) =>
        areStrings(id, scope, folder) &&
        [manifest, launchers].every(isMap) &&
        [named, skipped, excluded].every(Array.isArray),
    ) &&
    receipts.every(
      ({ kind, name, place, path, value, owners }) =>
        areStrings(kind, name, place.file, place.format) &&
        Array.isArray(path) &&
        value !== undefined &&
        owners.every(({ setup, client }) => areStrings(setup, client)),
    ) &&
    history.every(({ id, needs }) => areStrings(id) && Array.isArray(needs)) &&
    [created, ignored].every(isMap) &&
    Object.values(created).every(({ containers }) => Array.isArray(containers))
  );
}
