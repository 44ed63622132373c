import type { Hooks } from '../clients/client.ts';
import { PROJECT } from '../clients/references.ts';
import { clientById } from '../clients/registry.ts';
import { shortId } from '../formats/ids.ts';
import { quotePosix, quotePowerShell } from '../formats/shell.ts';
import { compact, equal, groupBy, type Json, valueAt } from '../formats/value.ts';
import { type Diagnostic, note, staged } from '../host/diagnostic.ts';
import { memoize } from '../host/memo.ts';
import { forScope, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { commandOf } from '../inventory/hooks.ts';
import { argvOf } from '../launch/encode.ts';
import { programName } from '../launch/resolve.ts';
import { isBatchFile, survivesCmd } from '../launch/windows.ts';
import { wrapperArguments } from '../launch/wrapper.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { receiptsOf } from '../store/setups.ts';
import { type Receipt, type State, sameOwner } from '../store/state.ts';
import { findHook, signatureOf, writeHook } from './hook-handlers.ts';
import { type Claim, type ClaimInput, countedLabel, type Kind, type Target } from './kind.ts';

/** A command that a client runs on one of its events. */
export const hookKind: Kind = {
  label: countedLabel('hook'),
  claims: hookClaims,
  find: findHook,
  write: writeHook,
  advice: (client) => client.hooks?.advice,
};

function hookClaims({ context, resolved, client }: ClaimInput): (Claim | Diagnostic)[] {
  const { setup } = resolved;
  const wanted = resolved.hooks.filter(({ hook }) => hook.clients?.[client.id] !== false);
  if (wanted.length === 0 || setup.configFile) return [];
  const { hooks } = client;
  const file = forScope(hooks?.files, setup.scope, pathsIn(context, setup.project));
  if (!hooks || !file)
    return [note('skip', 'unsupported', 'hooks: mcprig does not set them up in this client.', client.id)];

  const other =
    hooks.alsoRuns?.scopes.includes(setup.scope) && getsHooks(context, resolved, hooks.alsoRuns.client)
      ? clientById(hooks.alsoRuns.client)
      : undefined;
  const portable = setup.scope === 'project';
  const { value: claims, diagnostics } = staged<Claim>(
    wanted.flatMap(({ hook, launcher }): (Claim | Diagnostic)[] => {
      const override = hook.clients?.[client.id] || undefined;
      const isShared = other && hook.clients?.[other.id] !== false;
      if (isShared && !override)
        return [note('info', 'hooks-shared', `It runs ${other.name}'s hooks, so they are not added twice.`, client.id)];
      const event = override?.event ?? hooks.events[hook.event];
      const matcher = override?.matcher ?? hook.matcher;
      const powershell = context.host.platform === 'win32' && !portable && hooks.windowsShell !== 'bash';
      const argv = [
        ...argvOf(launcher),
        ...(override?.args ?? hook.args ?? []).map((arg) =>
          resolved.paths.text(setup.scope === 'user' ? arg.replaceAll('${workspaceFolder}', '${project}') : arg),
        ),
      ];
      const usesSelf = context.host.platform === 'win32' && !portable && isAtRisk(argv, hooks, powershell);
      const words = usesSelf
        ? [...argvOf(resolved.self), ...wrapperArguments({ secrets: [], env: {}, percent: true, argv })]
        : argv;
      const command = powershell
        ? `& ${words.map(quotePowerShell).join(' ')}`
        : posixLine(words, hooks, context.host.platform === 'win32' ? [] : launcher.path);
      const handler = hooks.handler({ command, timeout: hook.timeout, async: hook.async, powershell });
      const claim: Claim = {
        kind: 'hook',
        name: `${event} ${programName([hook.command].flat()[0] as string)}`,
        owner: { setup: setup.id, client: client.id },
        setup,
        place: { file, format: 'json', ...(portable && { shared: true }) },
        path: ['hooks', event],
        value: compact({ ...handler, ...(!hooks.grouped && { matcher }) }),
        scaffold: hooks.scaffold,
        group: hooks.grouped ? { fields: compact({ matcher }), positional: hooks.positional } : undefined,
        replaces: hook.replaces,
        usesSelf,
      };
      const twice = `It also runs ${other?.name}'s ${hook.event} hook, besides its own override.`;
      return isShared ? [claim, note('warn', 'hook-doubled', twice, client.id)] : [claim];
    }),
  );
  return [...withTags(claims, receiptsByFile(context.state).get(file) ?? []), ...diagnostics];
}

/** Whether a client has this set-up's hooks after the run. */
function getsHooks({ state }: Context, { setup, clients, dropped }: Resolved, id: string): boolean {
  const hasThem = receiptsOf(state, setup.id).some(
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
 * Pairs each hook with its receipt: one for the same hook, even another set-up's; else one of this set-up's that is
 * left over, so that a changed hook is updated where it stands.
 */
function withTags(claims: Claim[], receipts: Receipt[]): Claim[] {
  const matcherOf = ({ group, value }: Target): Json | undefined => valueAt(group?.fields ?? value, ['matcher']);
  const signature = ({ value }: Target): string[] => signatureOf(commandOf(value) ?? '');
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
    // The tags beside it count, because an updated hook keeps the tag of what it was.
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

/**
 * Whether Windows would change one of these words on the way. PowerShell drops double quotes and empty arguments, and
 * lets a last backslash escape the quote that it adds. cmd.exe acts on its own signs.
 */
function isAtRisk(argv: string[], hooks: Hooks, powershell: boolean): boolean {
  return (
    (isBatchFile(argv[0] as string) && !survivesCmd(argv)) ||
    (powershell && argv.some((word) => /"|^$|\s.*\\$/s.test(word) || (hooks.expands && word.includes('$'))))
  );
}

/** A shell command that hands the program each argument as exact text. `folders` go before the shell's PATH. */
function posixLine(words: string[], hooks: Hooks, folders: string[]): string {
  const quote = (word: string): string =>
    quotePosix(word).replaceAll(/\$(?=[\w{])/g, () => (hooks.expands ? "$''" : '$'));
  const rooted = (word: string): string =>
    word.includes(PROJECT)
      ? word
          .split(PROJECT)
          .map((part) => part && quote(part))
          .join(hooks.projectRoot ?? '.')
      : quote(word);
  const path = folders.length > 0 ? [`PATH=${quote(folders.join(':'))}:"$PATH"`] : [];
  return [...path, ...words.map(rooted)].join(' ');
}
