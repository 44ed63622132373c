import { unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import { sameSecrets, secretFileText } from '../secrets/file.ts';
import type { ConfigFile } from '../store/state.ts';
import type { DirectClaim, Kind } from './kind.ts';

/** The private file that holds one server's secrets. It outlasts its setup, so it has no receipt. */
export const secretKind: Kind = {
  label: (names) => `the secret ${unique(names).join(', ')}`,
  same: (a, b) => a === b || attempt(() => sameSecrets(JSON.parse(a as string), JSON.parse(b as string))) === true,
};

export function secretClaim({ target, file, label }: Pick<SecretUpdate, 'target' | 'file' | 'label'>): DirectClaim {
  const place: ConfigFile = { file: target, format: 'whole', secret: true };
  return {
    kind: 'secret',
    name: label,
    clients: [],
    place,
    path: ['text'],
    value: secretFileText(file),
  };
}
