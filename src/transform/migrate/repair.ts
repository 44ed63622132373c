import type { Json } from '../../formats/value.ts';
import type { Diagnostic } from '../../host/diagnostic.ts';
import type { SecretUpdate } from '../../resolve/secrets.ts';
import type { Receipt } from '../../store/state.ts';

/** An entry as it should be, and why. Each rule takes one and returns one. */
export interface Repair {
  issues: Diagnostic[];
  value: Json;
  /** The entry's receipt after the repair. */
  receipt?: Receipt;
  /** Secrets that must be stored for it. */
  secrets: SecretUpdate[];
}
