import path from 'node:path';
import type { Client, Hooks } from '../clients/client.ts';
import { clientById } from '../clients/registry.ts';
import { encodeContent } from '../formats/content.ts';
import { shortId, slug } from '../formats/ids.ts';
import { programName, splitWords } from '../formats/shell.ts';
import type { JsonMap } from '../formats/value.ts';
import { compact, equal, groupBy, type Json, unique, valueAt } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { type Diagnostic, note, staged } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import { forScope, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { handlerCommand, handlersAt } from '../inventory/hooks.ts';
import { may } from '../inventory/permissions.ts';
import type { Hook } from '../manifest/schema.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { isOwnScript } from '../resolve/servers.ts';
import { hiddenWords } from '../secrets/mask.ts';
import { findSpans, hide } from '../secrets/redact.ts';
import { listSetupReceipts } from '../store/setups.ts';
import { type ConfigFile, type Receipt, type State, sameOwner } from '../store/state.ts';
import { treeClaims } from './file-tree.ts';
import { findHook, hookSignature, runsSameCommand, writeHook } from './hook-handlers.ts';
import { hookLine } from './hook-lines.ts';
import { translateMatcher } from './hook-matcher.ts';
import { type Claim, type ClaimInput, countedLabel, type Kind, type Target } from './kind.ts';
import { rulesName } from './rules.ts';

/** A command that a client runs on one of its events. */
export const hookKind: Kind = {
  describe({ after }) {
    const command = handlerCommand(after);
    return command && `a hook runs: ${hide(command, findSpans(command, hiddenWords(splitWords(command))))}`;
  },
  label: countedLabel('hook'),
  manifestKeys: ['hooks'],
  files: ({ hooks }, { scope }, at) => [
    { file: hooks?.document ? undefined : forScope(hooks?.files, scope, at), format: 'json' },
  ],
  claims: hookClaims,
  find: findHook,
  write: writeHook,
  advice: (client) => client.hooks?.advice,
};

async function hookClaims(input: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { context, resolved, client } = input;
  const { setup } = resolved;
  const wanted = resolved.hooks.filter(({ hook }) => isFor(hook, client));
  if (setup.configFile) return [];
  const { hooks } = client;
  const unwanted = warnAboutSharedHooks(input);
  if (wanted.length === 0) return unwanted;
  const file = forScope(hooks?.files, setup.scope, pathsIn(context, setup.project));
  if (!hooks || !file) return [note('skip', 'unsupported', 'hooks: they cannot be set up in this client.', client.id)];

  if (hooks.document) return ownFileClaims(input, file, wanted);
  const other = findHookSourceClient(input);
  const place: ConfigFile = { file, format: 'json', ...(setup.scope === 'project' && { shared: true }) };
  const snapshot = may(context, 'refresh') ? undefined : await context.open(place).catch(() => undefined);
  const { value: claims, diagnostics } = staged<Claim>(
    wanted.flatMap(({ hook, launcher }): (Claim | Diagnostic)[] => {
      const override = hook.clients?.[client.id] || undefined;
      const isShared = other && isFor(hook, other);
      if (isShared && !override) {
        const needs = hooks.alsoRuns?.needs;
        const message = `It runs ${other.name}'s hooks, so they are not added twice.${needs ? ` For that, keep ${needs} on.` : ''}`;
        return [note('info', 'hooks-shared', message, client.id)];
      }
      const event = override?.event ?? hooks.events[hook.event];
      if (!event) return [note('skip', 'unsupported', `hooks: it has no ${hook.event} event.`, client.id)];

      const { usesSelf, ...form } = hookLine(input, launcher, argumentsFor(input, hook));
      const present = (snapshot && attempt(() => handlersAt(snapshot.document, ['hooks', event]))) ?? [];
      const { value: pattern, diagnostics: unknown } = clientMatcher(hook, client);
      const own = matchersFor(hooks, event, pattern).map((matcher): Claim => {
        const claim: Claim = {
          kind: 'hook',
          name: `${event} ${hookProgram(hook)}`,
          owner: { setup: setup.id, client: client.id },
          setup,
          place,
          path: ['hooks', event],
          value: compact({
            ...hooks.handler({ ...form, timeout: hook.timeout, async: hook.async, statusMessage: hook.statusMessage }),
            ...(!hooks.grouped && { matcher }),
          }),
          scaffold: hooks.scaffold,
          group: hooks.grouped ? { fields: compact({ matcher }), positional: hooks.positional } : undefined,
          replaces: hook.replaces,
          usesSelf,
        };
        const same = present.find((handler) => runsSameCommand(handler, claim));
        return same ? { ...claim, value: same.value } : claim;
      });
      const ignored =
        hooks.ignoresMatchers && pattern
          ? [
              note(
                'warn',
                'setting-dropped',
                `It ignores matchers, so the ${hook.event} hook runs every time.`,
                client.id,
              ),
            ]
          : [];
      const twice = `It also runs ${other?.name}'s ${hook.event} hook, besides its own override.`;
      return [...own, ...unknown, ...ignored, ...(isShared ? [note('warn', 'hook-doubled', twice, client.id)] : [])];
    }),
  );
  return [...withTags(claims, receiptsByFile(context.state).get(file) ?? []), ...diagnostics, ...unwanted];
}

function argumentsFor({ resolved: { paths, setup, carried }, client }: ClaimInput, hook: Hook): string[] {
  const args = (hook.clients?.[client.id] || undefined)?.args ?? hook.args ?? [];
  return args.map((arg, at) =>
    isOwnScript(setup, { args }, at, carried)
      ? paths.path(arg)
      : paths.text(setup.scope === 'user' ? arg.replaceAll('${workspaceFolder}', '${project}') : arg),
  );
}

/** A hook's matcher in one client's terms. */
function clientMatcher({ matcher, event, clients }: Hook, client: Client): Staged<string | undefined> {
  const own = (clients?.[client.id] || undefined)?.matcher;
  const namesTools = matcher !== undefined && own === undefined && /^(?:pre|post)-tool$/.test(event);
  return namesTools ? translateMatcher(client, matcher) : { value: own ?? matcher, diagnostics: [] };
}

/** The other client whose hooks this client also runs, if that client gets this setup's hooks. */
function findHookSourceClient({ context, resolved, client: { hooks } }: ClaimInput): Client | undefined {
  const { client = '', scopes = [] } = hooks?.alsoRuns ?? {};
  return scopes.includes(resolved.setup.scope) && getsHooks(context, resolved, client) ? clientById(client) : undefined;
}

/** Warns when a client runs another client's hooks, including some that the manifest excludes for it. */
function warnAboutSharedHooks(input: ClaimInput): Diagnostic[] {
  const { resolved, client } = input;
  const other = resolved.hooks.length > 0 ? findHookSourceClient(input) : undefined;
  const events = resolved.hooks.flatMap(({ hook }) =>
    other && isFor(hook, other) && !isFor(hook, client) ? [hook.event] : [],
  );
  const needs = client.hooks?.alsoRuns?.needs;
  const message = `It runs ${other?.name}'s hooks, so it also runs those that are not meant for it: ${unique(events).join(', ')}.${needs ? ` To stop that, switch off ${needs}.` : ''}`;
  return events.length > 0 ? [note('warn', 'hooks-shared', message, client.id)] : [];
}

/** For a client that reads a folder of hook files: writes one file for this setup there. */
async function ownFileClaims(
  input: ClaimInput,
  folder: string,
  wanted: Resolved['hooks'],
): Promise<(Claim | Diagnostic)[]> {
  const {
    resolved: { setup },
    client,
  } = input;
  const { events, document, handler } = client.hooks as Hooks;
  const name = `mcprig-${slug(rulesName(setup))}`;
  const { value, diagnostics } = staged<JsonMap>(
    wanted.flatMap(({ hook, launcher }, at): (JsonMap | Diagnostic)[] => {
      const { event = events[hook.event] } = hook.clients?.[client.id] || {};
      if (!event) return [note('skip', 'unsupported', `hooks: it has no ${hook.event} event.`, client.id)];
      const { value: matcher, diagnostics: unknown } = clientMatcher(hook, client);
      const own = handler({ ...hookLine(input, launcher, argumentsFor(input, hook)), timeout: hook.timeout });
      return [document?.item(compact(own), { name: `${name}-${at + 1}`, event, matcher }) as JsonMap, ...unknown];
    }),
  );
  const files = { '': encodeContent(Buffer.from(`${JSON.stringify(document?.whole(value), null, 2)}\n`)) };
  const tree = { parent: path.dirname(folder), name: `${path.basename(folder)}/${name}.json`, files };
  return [...(value.length > 0 ? await treeClaims(input, 'asset', tree) : []), ...diagnostics];
}

/** A short name for a hook. A plugin's hook starts with `env` and a shell, so its script's name is used. */
function hookProgram({ command, args = [] }: Hook): string {
  const script = command === 'env' ? /[\w.-]+\.(?:sh|py|[cm]?[jt]s|cmd)\b/.exec(args.join(' '))?.[0] : undefined;
  return script ?? programName([command].flat()[0] as string);
}

function isFor({ clients, when }: Hook, { id }: Client): boolean {
  return clients?.[id] !== false && (when?.client?.includes(id) ?? true);
}

/** Where a matcher is exact text, `startup|resume` takes one hook for each value. */
function matchersFor({ exactMatchers }: Hooks, event: string, matcher: string | undefined): (string | undefined)[] {
  if (matcher === undefined || !exactMatchers?.includes(event)) return [matcher];
  if (matcher === '.*') return [undefined];
  return unique(/^\^?(?:\((?:\?:)?)?([\w|-]+)\)?\$?$/.exec(matcher)?.[1]?.split('|') ?? [matcher]);
}

/** Whether a client has this setup's hooks after the run. */
function getsHooks({ state }: Context, { setup, clients, dropped }: Resolved, id: string): boolean {
  const hasThem = listSetupReceipts(state, setup.id).some(
    ({ kind, owners }) => kind === 'hook' && owners.some((owner) => sameOwner(owner, { setup: setup.id, client: id })),
  );
  return clients.some((client) => client.id === id) || (hasThem && !dropped.includes(id));
}

const receiptsByFile = memoize((state: State) =>
  groupBy(
    state.receipts.filter(({ kind }) => kind === 'hook'),
    ({ place }) => place.file,
  ),
);

/**
 * Pairs each hook with a receipt: one for the same hook, even from another setup, or else an unmatched receipt of this
 * setup, so that a changed hook is updated in place.
 */
function withTags(claims: Claim[], receipts: Receipt[]): Claim[] {
  const matcherOf = ({ group, value }: Target): Json | undefined => valueAt(group?.fields ?? value, ['matcher']);
  const signature = ({ value }: Target): string[] => hookSignature(handlerCommand(value) ?? '');
  const beside = (claim: Claim): Receipt[] =>
    receipts.filter((receipt) => equal(receipt.path, claim.path) && matcherOf(receipt) === matcherOf(claim));
  const isOwn = (claim: Claim, receipt: Receipt): boolean =>
    receipt.owners.every(({ setup }) => setup === claim.owner.setup);
  const same = claims.map((claim) =>
    beside(claim).find(
      (receipt) =>
        equal(receipt.value, claim.value) || (isOwn(claim, receipt) && equal(signature(receipt), signature(claim))),
    ),
  );
  const taken = new Set(same);
  return claims.map((claim, at) => {
    const receipt = same[at] ?? beside(claim).find((each) => isOwn(claim, each) && !taken.has(each));
    taken.add(receipt);
    // Hash the sibling tags too. An updated hook keeps its old tag, which a new hook could otherwise reuse.
    return {
      ...claim,
      tag:
        receipt?.tag ??
        shortId(
          claim.value,
          matcherOf(claim),
          beside(claim).map(({ tag }) => tag),
        ),
    };
  });
}
