import { clientById } from '../../clients/registry.ts';
import { loadManifest } from '../../commands/load-source.ts';
import { allRequests, manifestRequests } from '../../commands/setup-requests.ts';
import { renderSnippet } from '../../commands/snippet.ts';
import { isError } from '../../host/diagnostic.ts';
import { exit, Failure, usageFailure } from '../../host/failure.ts';
import { readingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { createPackageChooser, pastedText, readOptions } from '../options.ts';
import { printNotes } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';

export async function snippet(invocation: Invocation, manifest: string | undefined): Promise<number> {
  const { host, terminal } = invocation;
  const { value: context, diagnostics } = readingContext(host, readOptions(invocation, 'check'));
  const [id, another] = context.options.clients;
  if (another) throw usageFailure('A snippet is for one client.', 'Pass --client once.');
  const loaded = await loadManifest(
    host,
    manifest,
    () => pastedText(invocation),
    context.state,
    createPackageChooser(invocation, context),
  );
  const requests = loaded ? await manifestRequests(context, loaded) : await allRequests(context);
  if (!loaded && requests.value.requests.length + requests.diagnostics.filter(isError).length === 0)
    throw usageFailure(
      'There is no mcprig.json here, and nothing was set up before.',
      'Name a manifest.',
      'nothing-set-up',
    );
  const error = requests.diagnostics.find(isError);
  if (error) throw new Failure(error.code, error.message, error.fix, error.exitCode);
  const made = await renderSnippet(context, requests.value.requests, id ? clientById(id) : undefined);
  const { format, text } = made.value;
  if (!terminal.json) terminal.print(text);
  const notes = printNotes(invocation, [...diagnostics, ...requests.diagnostics, ...made.diagnostics]);
  if (terminal.json) printDocument(terminal, exit.ok, { client: id, format, snippet: text, notes });
  return exit.ok;
}
