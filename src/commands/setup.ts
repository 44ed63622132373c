import type { Context } from '../inventory/context.ts';
import type { Operation } from '../pipeline/operation.ts';
import { refuseUnknownInputs } from '../resolve/inputs.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { refuseUnknownSecrets } from '../resolve/shell-access.ts';

/** Makes the machine match these setups: `setup`, `setup --check` and `add`. */
export function setupOperation(
  context: Context,
  requests: SetupRequest[],
  label: string,
  lostRuns?: string[],
): Operation {
  refuseUnknownInputs(context, requests);
  refuseUnknownSecrets(context, requests);
  return { label, desired: { setups: requests, lostRuns } };
}
