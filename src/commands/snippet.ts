import type { Client } from '../clients/client.ts';
import type { Format } from '../formats/document.ts';
import { mapValues } from '../formats/value.ts';
import { type Diagnostic, note, type Staged, staged } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { exists } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { type Piece, renderPieces, snippetPieces } from '../kinds/snippet.ts';
import { inputReference } from '../manifest/inputs.ts';
import { fillSecrets } from '../manifest/variables.ts';
import { forgivingLauncher } from '../resolve/paths.ts';
import { forClients, resolveSetup } from '../resolve/resolve.ts';
import { withSecretIds } from '../resolve/secret-ids.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { refuseUnsafe } from '../resolve/trust.ts';
import { secretPath } from '../secrets/file.ts';
import { exposedSecrets, secretNames } from '../secrets/literals.ts';
import { createFinder, hide } from '../secrets/redact.ts';
import { secretsId } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';

/** The block to paste by hand: in a client's own shape, else as the usual `mcpServers` block. */
export async function renderSnippet(
  context: Context,
  requests: SetupRequest[],
  client: Client | undefined,
): Promise<Staged<{ format: Format; text: string }>> {
  const { value: pieces, diagnostics } = staged<Piece>(
    requests.flatMap((request) => {
      refuseUnsafe(context, request);
      const plain = withPlaceholders(context, withSecretIds(context, request));
      // A snippet may be meant for another machine.
      const resolved = resolveSetup(
        context,
        forClients({ ...request, setup: plain.value }, client ? [client] : []),
        forgivingLauncher('Put its full path into the snippet.'),
      );
      const made = snippetPieces(context.host, resolved.value, client);
      return [...made.value, ...plain.diagnostics, ...resolved.diagnostics, ...made.diagnostics];
    }),
  );
  if (pieces.length === 0)
    throw new Failure(
      'unsupported',
      'There is no entry to print.',
      diagnostics.map(({ message }) => message).join(' ') || 'The manifest has no servers.',
    );
  const format = client?.format ?? 'json';
  const exposed = requests.flatMap(({ setup }) =>
    Object.values(setup.manifest.mcpServers ?? {}).flatMap(exposedSecrets),
  );
  const text = await renderPieces(format, pieces);
  return { value: { format, text: hide(text, createFinder(exposed)(text)) }, diagnostics };
}

/** A server whose secrets are not stored yet gets a placeholder for each, in place of the wrapper. */
function withPlaceholders({ host }: Context, setup: Setup): Staged<Setup> {
  const diagnostics: Diagnostic[] = [];
  const mcpServers = mapValues(setup.manifest.mcpServers ?? {}, (server, name) => {
    const names = server.url ? [] : secretNames(server);
    if (names.length === 0 || exists(secretPath(host, secretsId(setup, name), setup.project))) return server;
    diagnostics.push(
      note(
        'todo',
        'missing-input',
        `Fill in ${names.join(', ')} by hand, or let \`mcprig setup\` keep the value out of the file.`,
      ),
    );
    const env = { ...Object.fromEntries((server.secrets ?? []).map((key) => [key, `\${${key}}`])), ...server.env };
    const args = server.args?.map((arg) =>
      arg.replaceAll(inputReference, (whole, key) => (names.includes(key) ? `<${key}>` : whole)),
    );
    return {
      ...server,
      args,
      secrets: [],
      env: mapValues(env, (value) => fillSecrets(value, (secret) => `<${secret}>`)),
    };
  });
  const unanswered = Object.entries(setup.manifest.inputs ?? {}).flatMap(([name, input]) =>
    input.default === undefined ? [[name, `<${name}>`]] : [],
  );
  const answers = { ...Object.fromEntries(unanswered), ...setup.answers };
  return { value: { ...setup, answers, manifest: { ...setup.manifest, mcpServers, hooks: [] } }, diagnostics };
}
