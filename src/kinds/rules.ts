import { clients } from '../clients/registry.ts';
import { blockBody } from '../formats/plain.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { forScope, isInstalled, pathsIn } from '../inventory/config-files.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { rulesFile, rulesName } from '../resolve/rules.ts';
import type { Claim, ClaimInput, Kind } from './kind.ts';
import { renderPieces, snippetPieces } from './snippet.ts';

/** A set-up's instructions: a marked block in a shared file, or a file of its own. */
export const rulesKind: Kind = { label: () => 'the rules', exclusive: true, marked: true, claims: ruleClaims };

async function ruleClaims({ context, resolved, client }: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { setup } = resolved;
  const portable = setup.scope === 'project';
  if (!setup.rules?.trim() || setup.configFile) return [];
  const at = pathsIn(context, setup.project);
  const file = rulesFile(client, setup, at);
  if (!file)
    return [note('skip', 'unsupported', `rules: it has no known instruction file at ${setup.scope} scope.`, client.id)];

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

  const text = await textOf(resolved, context.host);
  const name = rulesName(setup);
  const common = { kind: 'rules', name, owner: { setup: setup.id, client: client.id }, setup } as const;
  const shared = portable || undefined;
  if (file === forScope(client.rules?.files, setup.scope, at))
    return [{ ...common, place: { file, format: 'blocks', shared }, path: [name], value: blockBody(text) }];
  const frontMatter = client.rules?.own?.frontMatter;
  const value = `${frontMatter ? `---\n${frontMatter}\n---\n\n` : ''}${text.replaceAll('\r\n', '\n').trim()}\n`;
  return [{ ...common, place: { file, format: 'whole', shared }, path: ['text'], value }];
}

const textOf = memoize(
  async (resolved: Resolved, host: Host) => {
    const rules = resolved.setup.rules as string;
    const snippet = rules.includes('${snippet}') ? await renderPieces('json', snippetPieces(host, resolved).value) : '';
    return rules.replaceAll('${snippet}', () => snippet.trim()).trim();
  },
  () => '',
);
