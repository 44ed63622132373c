import { clientById } from '../clients/registry.ts';
import { activeServers } from '../engine/claims.ts';
import { type Resolver, resolverFor } from '../engine/resolver.ts';
import { note } from '../engine/run.ts';
import { refuseExposedSecrets } from '../engine/setups.ts';
import { renderPieces, snippetPieces, withPlaceholders } from '../engine/snippet.ts';
import { hideValues } from '../formats/secrets.ts';
import { exit, Failure, usageFailure } from '../host/failure.ts';
import type { Invocation } from './flags.ts';
import { readingRun } from './options.ts';
import { noteLine } from './report.ts';
import { findRequests } from './sources.ts';
import { printDocument } from './terminal.ts';

export async function snippet(invocation: Invocation, manifest: string | undefined): Promise<number> {
  const { terminal } = invocation;
  const run = readingRun(invocation);
  const [id, another] = run.options.clients;
  if (another) throw usageFailure('A snippet is for one client.', 'Pass --client once.');
  const client = id ? clientById(id) : undefined;

  const pieces = (await findRequests(invocation, run, manifest)).flatMap((request) => {
    refuseExposedSecrets(run, request);
    const resolver = forgiving(resolverFor(run, request.setup));
    return snippetPieces(
      resolver,
      activeServers(request.setup).map((named) => withPlaceholders(resolver, named)),
      client,
    );
  });
  if (run.problems[0]) throw run.problems[0].failure;
  if (pieces.length === 0)
    throw new Failure(
      'There is no entry to print.',
      run.notes.map((each) => each.text).join(' ') || 'The manifest has no servers.',
    );
  const format = client?.format ?? 'json';
  const text = hideValues(await renderPieces(format, pieces), run.secrets);
  if (terminal.json) printDocument(terminal, exit.ok, { client: id, format, snippet: text, notes: run.notes });
  else terminal.print(text);
  terminal.complain(...run.notes.map((each) => noteLine(terminal, each)));
  return exit.ok;
}

/** A snippet may be meant for another machine, so a program that this one lacks stays as it was written. */
function forgiving(resolver: Resolver): Resolver {
  const launcher: Resolver['launcher'] = (command) => {
    try {
      return resolver.launcher(command);
    } catch (error) {
      if (!(error instanceof Failure) || error.exitCode !== exit.failed) throw error;
      note(resolver.run, 'warn', `${error.message} Put its full path into the snippet.`);
      return { command: [command].flat()[0] as string, args: [], path: [] };
    }
  };
  return { ...resolver, launcher };
}
