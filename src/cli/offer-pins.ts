import { toDiagnostic } from '../host/diagnostic.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { Invocation } from './flags.ts';
import { confirm } from './questions.ts';

/** In a terminal, offers to pin unpinned servers to their current version. */
export async function offerPins<Request extends SetupRequest>(
  { host, terminal, flags }: Invocation,
  requests: Request[],
): Promise<Request[]> {
  if (!terminal.interactive || flags.yes || flags.dryRun || flags.install === false || flags.probe === false)
    return requests;
  const { unpinnedServers, withPins } = await import('../transform/pin.ts');
  const names = unpinnedServers(host, requests);
  const question = `Pin ${names.join(', ')} to today's version? A pinned server starts faster, and offline.`;
  if (names.length === 0 || !(await confirm(host, question, true))) return requests;
  const pinned = (request: Request): Promise<Request> =>
    withPins(host, request).catch((error) => {
      terminal.complain(`${toDiagnostic(error).message} It stays unpinned.`);
      return request;
    });
  return Promise.all(requests.map(pinned));
}
