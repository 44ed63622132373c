import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { PathContext } from '../clients/paths.ts';
import { clients } from '../clients/registry.ts';
import { slug } from '../formats/ids.ts';
import { blockBody, oldBlockKey } from '../formats/plain.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { readHead } from '../host/read.ts';
import { forScope, isInstalled, ownFolder, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { findInput, inputsIn } from '../manifest/inputs.ts';
import { expandFor } from '../manifest/variables.ts';
import { applies } from '../manifest/when.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { cannotDeliver } from '../sources/declare-inputs.ts';
import { listSetupReceipts } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { type ConfigFile, listOwnerClients } from '../store/state.ts';
import type { Claim, ClaimInput, DirectClaim, Kind } from './kind.ts';
import { renderPieces, snippetPieces } from './snippet.ts';
import { takeoverClaims } from './takeover.ts';

/** A setup's instructions: a marked block in a shared file, or a file of its own. */
export const rulesKind: Kind = {
  label: () => 'the rules',
  exclusive: true,
  marked: true,
  claims: ruleClaims,
  manifestKeys: ['rules'],
  files(client, setup, at) {
    const base = forScope(client.rules?.files, setup.scope, at);
    const file = rulesFile(client, setup as Setup, at);
    // A setup's rules file is named after the setup, and the lock file may list it under an earlier name.
    return file === base
      ? [{ file, format: 'blocks' }]
      : [
          { file, format: 'whole' },
          { file: base, format: 'whole', holds: (name) => /^mcprig-[^\\/]*$/.test(name) },
        ];
  },
};

async function ruleClaims(input: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { context, resolved, client, earlier } = input;
  const { setup } = resolved;
  const { when, replaces = [] } = typeof setup.manifest.rules === 'object' ? setup.manifest.rules : {};
  if (!applies(when, { platform: context.host.platform, setup, client: client.id })) return [];
  const portable = setup.scope === 'project';
  const own = (setup.clientRules?.[client.id] ?? setup.rules) || '';
  if (!own.trim() || setup.configFile) return [];
  const at = pathsIn(context, setup.project);
  const file = rulesFile(client, setup, at);
  if (!file)
    return [note('skip', 'unsupported', `rules: it has no known instruction file at ${setup.scope} scope.`, client.id)];

  if (sourceFiles(context, setup).includes(context.real(file)))
    return [
      note('info', 'already-done', `rules: it already reads their source, ${tilde(context.host, file)}.`, client.id),
    ];
  const isThere = listSetupReceipts(context.state, setup.id).some(
    ({ kind, place, owners }) =>
      kind === 'rules' && place.file === file && listOwnerClients(owners).includes(client.id),
  );
  const isServed = resolved.servers.length === 0 || earlier.some(({ kind }) => kind === 'server');
  if (!isServed && !isThere)
    return [note('skip', 'unsupported', "rules: it gets none of this manifest's servers.", client.id)];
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
    const message = `rules: a new ${created} would hide your ${hidden} from ${reader.name}. Create ${created} yourself, or make it a link to ${hidden}.`;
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
            `rules: other clients read ${tilde(context.host, file)} too, so the shared rules are used instead of this client's own.`,
            client.id,
          ),
        ];
  const text = await renderRules(resolved, context.host, chosen);
  const name = rulesName(setup);
  const common = { kind: 'rules', name, owner: { setup: setup.id, client: client.id }, setup } as const;
  const shared = portable || undefined;
  const oldFiles = replaces
    .filter((each) => typeof each === 'string')
    .flatMap((old) => oldFileClaims(input, old, file));
  if (file === forScope(client.rules?.files, setup.scope, at)) {
    const place: ConfigFile = { file, format: 'blocks', shared };
    const oldBlocks = replaces.filter((each) => typeof each !== 'string');
    const switching = oldBlocks.map(
      (block): DirectClaim => ({
        kind: 'file',
        name: `the old block ${block.begin}`,
        clients: [client.id],
        value: undefined,
        place: { ...place, oldBlocks },
        path: [oldBlockKey(block)],
      }),
    );
    return [
      { ...common, place, path: [name], value: blockBody(text), switching: [...oldFiles, ...switching] },
      ...told,
    ];
  }
  const frontMatter = client.rules?.own?.frontMatter;
  const value = `${frontMatter ? `---\n${frontMatter}\n---\n\n` : ''}${text.replaceAll('\r\n', '\n').trim()}\n`;
  return [{ ...common, place: { file, format: 'whole', shared }, path: ['text'], value, switching: oldFiles }, ...told];
}

/** Deletes an older installer's own file of rules. `own` is the file that takes its place. */
function oldFileClaims(input: ClaimInput, old: string, own: string): DirectClaim[] {
  const {
    context,
    resolved: { setup },
    client,
  } = input;
  if (!/\.mdc?$/.test(old) || path.basename(old).toLowerCase() === path.basename(own).toLowerCase())
    throw usageFailure(
      `The rules' "replaces" lists ${old}, which is not a Markdown file that belongs only to your product.`,
      'To replace a block in a shared file, use {begin, end}.',
      'invalid-manifest',
    );
  const folder = ownFolder(client, setup.scope, pathsIn(context, setup.project));
  return folder ? takeoverClaims(input, 'asset', folder, old) : [];
}

const renderRules = memoize(
  async (resolved: Resolved, host: Host, rules: string) => {
    const { setup } = resolved;
    const [secret] = inputsIn(setup.manifest, rules).filter((name) => findInput(setup.manifest, name)?.secret);
    if (secret) throw cannotDeliver(secret, 'the rules');
    const snippet = rules.includes('${snippet}') ? await renderPieces('json', snippetPieces(host, resolved).value) : '';
    const filled = (whole: string, input?: string): string =>
      input === undefined ? snippet.trim() : setup.omitted?.includes(input) ? '' : expandFor(host, setup, whole);
    return rules.replaceAll(/\$\{(?:snippet|input:([^}]{1,256}))\}/g, filled).trim();
  },
  (_, rules) => rules,
);

/** The client's shared instruction file; or, where it reads a folder of them, a file of the setup's own. */
function rulesFile(client: Client, setup: Setup, at: PathContext): string | undefined {
  const base = forScope(client.rules?.files, setup.scope, at);
  const own = client.rules?.own;
  const isOwn = own && (own.scopes?.includes(setup.scope === 'local' ? 'project' : setup.scope) ?? true);
  return base && isOwn ? path.join(base, `mcprig-${slug(rulesName(setup))}${own.suffix}`) : base;
}

export function rulesName(setup: Setup): string {
  return setup.name ?? Object.keys(setup.manifest.mcpServers ?? {})[0] ?? slug(path.parse(setup.source ?? '').name);
}

/** The real paths of the files that a manifest takes its rules from. */
function sourceFiles({ host, real }: Context, setup: Setup): string[] {
  const { rules = {} } = setup.manifest;
  const parts = typeof rules === 'string' ? [rules] : [rules, ...Object.values(rules.clients ?? {})];
  const files = parts.flatMap((part) => (typeof part === 'string' ? part : ((part || undefined)?.file ?? [])));
  return files.map((file) => real(path.resolve(setup.folder, expandFor(host, setup, file))));
}
