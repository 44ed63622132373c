import { equal, isEmpty, unique, valueAt } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { difference, note } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { ProbeResult } from '../probe/target.ts';
import type { Prepared } from './prepare.ts';
import { recollectClaims } from './prepare.ts';

/**
 * Adds what the probe found to a setup: a longer start-up limit for a slow server, and the tool names for a client that
 * does not support `*`. Returns the same object if nothing changed.
 */
export async function withProbeFindings(
  context: Context,
  prepared: Prepared,
  probes: ProbeResult[],
): Promise<Staged<Prepared>> {
  const { setup, servers, clients } = prepared;
  const probed = { ...setup.probed };
  const diagnostics: Diagnostic[] = [];
  for (const { name, allowTools } of servers) {
    const own = probes.filter(({ server, found }) => server === name && found?.setup === setup.id);
    const slowest = Math.max(0, ...own.flatMap(({ found, milliseconds = 0 }) => (found?.isSlow ? [milliseconds] : [])));
    const known = { ...(valueAt(setup.probed, [name]) as (typeof probed)[string]) };
    if (slowest > 0) {
      known.startSeconds = Math.ceil(slowest / 500);
      const message = `${name} needs ${(slowest / 1000).toFixed(1)} s to start, so clients that wait less than ${known.startSeconds} s are given that limit.`;
      diagnostics.push(note('info', 'slow-start', message));
    }
    const listing = clients.filter(
      ({ id, allow }) =>
        allow?.needsNames &&
        allowTools.includes('*') &&
        prepared.claims.some((claim) => claim.name === name && claim.owner.client === id),
    );
    const tools = own.find((each) => listing.some(({ id }) => each.clients.includes(id)))?.found?.tools;
    if (tools) known.tools = unique(tools.map((tool) => tool.name));
    for (const { id } of known.tools ? [] : listing)
      diagnostics.push(
        difference(
          'unsupported',
          `${name}: this client has no * for allowTools, and only a probe can list the tools. Run: mcprig setup`,
          id,
        ),
      );
    if (!isEmpty(known)) probed[name] = known;
  }
  if (equal(probed, setup.probed ?? {})) return { value: prepared, diagnostics };
  return { value: await recollectClaims(context, { ...prepared, setup: { ...setup, probed } }), diagnostics };
}
