import { unique } from '../formats/value.ts';
import type { ServerSecrets } from '../resolve/secrets.ts';
import type { ConfigFile } from '../store/state.ts';
import type { DirectClaim, Kind } from './kind.ts';

/** The private file that holds one server's secrets. It outlasts its set-up, so it has no receipt. */
export const secretKind: Kind = { label: (names) => `the secret ${unique(names).join(', ')}` };

export function secretClaim({ target, file, label }: Pick<ServerSecrets, 'target' | 'file' | 'label'>): DirectClaim {
  const place: ConfigFile = { file: target, format: 'whole', secret: true };
  return {
    kind: 'secret',
    name: label,
    clients: [],
    place,
    path: ['text'],
    value: `${JSON.stringify(file, null, 2)}\n`,
  };
}
