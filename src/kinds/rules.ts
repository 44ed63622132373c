import path from 'node:path';
import { clients } from '../clients/registry.ts';
import { blockBody, oldBlockKey } from '../formats/plain.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { readHead } from '../host/read.ts';
import { forScope, isInstalled, pathsIn } from '../inventory/config-files.ts';
import { inputOf, inputsIn } from '../manifest/inputs.ts';
import { expandFor } from '../manifest/variables.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { rulesFile, rulesName } from '../resolve/rules.ts';
import { cannotDeliver } from '../sources/declare-inputs.ts';
import { receiptsOf } from '../store/setups.ts';
import { type ConfigFile, clientsOf } from '../store/state.ts';
import type { Claim, ClaimInput, DirectClaim, Kind } from './kind.ts';
import { renderPieces, snippetPieces } from './snippet.ts';

/** A set-up's instructions: a marked block in a shared file, or a file of its own. */
export const rulesKind: Kind = { label: () => 'the rules', exclusive: true, marked: true, claims: ruleClaims };

async function ruleClaims({ context, resolved, client, earlier }: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { setup } = resolved;
  const portable = setup.scope === 'project';
  const own = (setup.clientRules?.[client.id] ?? setup.rules) || '';
  if (!own.trim() || setup.configFile) return [];
  const at = pathsIn(context, setup.project);
  const file = rulesFile(client, setup, at);
  if (!file)
    return [note('skip', 'unsupported', `rules: it has no known instruction file at ${setup.scope} scope.`, client.id)];

  const isThere = receiptsOf(context.state, setup.id).some(
    ({ kind, place, owners }) => kind === 'rules' && place.file === file && clientsOf(owners).includes(client.id),
  );
  const isServed = resolved.servers.length === 0 || earlier.some(({ kind }) => kind === 'server');
  if (!isServed && !isThere)
    return [note('skip', 'unsupported', 'rules: it does not get the server that they are about.', client.id)];
  // Where git cannot make links, it checks one out as a file that holds the path.
  const linked = /^[\w./-]+\.md$/.exec(readHead(file, 256).trim())?.[0];
  if (linked && context.exists(path.resolve(file, '..', linked))) {
    const message = `rules: ${tilde(context.host, file)} is a link to ${linked} that was checked out as text. Make it a link, or write @${linked} into it.`;
    return [note('skip', 'unsupported', message, client.id)];
  }

  // Some clients read only the first file of several that exists.
  const installed = portable ? [] : clients.filter((other) => other.rules?.firstOf && isInstalled(context, other));
  for (const reader of context.exists(file) ? [] : [...installed, ...resolved.clients]) {
    const order = forScope(reader.rules?.firstOf, setup.scope, at) ?? [];
    const read = order.find(context.exists);
    if (!read || !order.slice(0, order.indexOf(read)).includes(file) || context.state.created[context.real(read)]?.file)
      continue;
    const [created, hidden] = [file, read].map((each) => tilde(context.host, each));
    const message = `rules: a new ${created} would hide your ${hidden} from ${reader.name}. Create it, or link it to that file.`;
    return [note('skip', 'would-hide-rules', message, client.id)];
  }

  const readers = resolved.clients.filter((other) => rulesFile(other, setup, at) === file);
  const texts = unique(readers.map(({ id }) => setup.clientRules?.[id] ?? setup.rules).filter(Boolean));
  const chosen = texts.length > 1 ? (setup.rules ?? (texts[0] as string)) : own;
  const told =
    chosen === own
      ? []
      : [
          note(
            'warn',
            'shared-file',
            `rules: other clients read ${tilde(context.host, file)} too, so it gets their text, and not its own.`,
            client.id,
          ),
        ];
  const text = await textOf(resolved, context.host, chosen);
  const name = rulesName(setup);
  const common = { kind: 'rules', name, owner: { setup: setup.id, client: client.id }, setup } as const;
  const shared = portable || undefined;
  if (file === forScope(client.rules?.files, setup.scope, at)) {
    const place: ConfigFile = { file, format: 'blocks', shared };
    const oldBlocks = typeof setup.manifest.rules === 'object' ? (setup.manifest.rules.replaces ?? []) : [];
    const switching = oldBlocks.map(
      (block): DirectClaim => ({
        ...{ kind: 'file', name: `the old block ${block.begin}`, clients: [client.id], value: undefined },
        place: { ...place, oldBlocks },
        path: [oldBlockKey(block)],
      }),
    );
    return [{ ...common, place, path: [name], value: blockBody(text), switching }, ...told];
  }
  const frontMatter = client.rules?.own?.frontMatter;
  const value = `${frontMatter ? `---\n${frontMatter}\n---\n\n` : ''}${text.replaceAll('\r\n', '\n').trim()}\n`;
  return [{ ...common, place: { file, format: 'whole', shared }, path: ['text'], value }, ...told];
}

const textOf = memoize(
  async (resolved: Resolved, host: Host, rules: string) => {
    const { setup } = resolved;
    const [secret] = inputsIn(setup.manifest, rules).filter((name) => inputOf(setup.manifest, name)?.secret);
    if (secret) throw cannotDeliver(secret, 'the rules');
    const snippet = rules.includes('${snippet}') ? await renderPieces('json', snippetPieces(host, resolved).value) : '';
    const filled = (whole: string, input?: string): string =>
      input === undefined ? snippet.trim() : setup.omitted?.includes(input) ? '' : expandFor(host, setup, whole);
    return rules.replaceAll(/\$\{(?:snippet|input:([^}]+))\}/g, filled).trim();
  },
  (_, rules) => rules,
);
