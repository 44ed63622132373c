import type { Client, Hooks } from '../clients/client.ts';
import { shortId } from '../formats/ids.ts';
import { quotePosix, quotePowerShell } from '../formats/shell.ts';
import { compact, equal, valueAt } from '../formats/value.ts';
import { programName } from '../launch/resolve.ts';
import { PROJECT_MARK, wordsOf } from '../launch/spell.ts';
import { isBatchFile, survivesCmd } from '../launch/windows.ts';
import { wrapperArguments } from '../launch/wrapper.ts';
import type { Hook } from '../manifest/schema.ts';
import type { Claim } from './claim.ts';
import { commandOf, signatureOf } from './handlers.ts';
import { forScope, where } from './places.ts';
import type { Resolver } from './resolver.ts';
import { note } from './run.ts';
import type { Receipt } from './state.ts';

/** The claims on a set-up's hooks in one client. `inClaude` tells whether Claude Code gets them too. */
export function hookClaims(resolver: Resolver, client: Client, inClaude: boolean): Claim[] {
  const { run, setup, portable } = resolver;
  const wanted = (setup.manifest.hooks ?? []).filter((hook) => hook.clients?.[client.id] !== false);
  const { hooks } = client;
  const file = forScope(hooks?.files, setup.scope, where(run.host, setup.project));
  if (wanted.length === 0) return [];
  if (!hooks || !file) {
    note(run, 'skip', 'hooks: mcprig does not set them up in this client.', client.id);
    return [];
  }

  const claims = wanted.flatMap((hook): Claim[] => {
    const override = hook.clients?.[client.id] || undefined;
    if (inClaude && hooks.runsClaudeHooks?.includes(setup.scope) && hook.clients?.['claude-code'] !== false) {
      if (!override) {
        note(run, 'info', "It runs Claude Code's hooks, so they are not added twice.", client.id);
        return [];
      }
      note(run, 'warn', `It also runs Claude Code's ${hook.event} hook, besides its own override.`, client.id);
    }
    const event = override?.event ?? hooks.events[hook.event];
    const matcher = override?.matcher ?? hook.matcher;
    const powershell = run.host.platform === 'win32' && !portable && hooks.windowsShell !== 'bash';
    const command = commandLine(resolver, hooks, { ...hook, args: override?.args ?? hook.args }, powershell);
    const handler = hooks.handler({ command, timeout: hook.timeout, async: hook.async, powershell });
    const group = hooks.grouped ? { fields: compact({ matcher }), positional: hooks.positional } : undefined;
    return [
      {
        kind: 'hook',
        name: `${event} ${programName([hook.command].flat()[0] as string)}`,
        owner: { setup: setup.id, client: client.id },
        setup,
        place: { file, format: 'json', ...(portable && { shared: true }) },
        path: ['hooks', event],
        value: compact({ ...handler, ...(!hooks.grouped && { matcher }) }),
        scaffold: hooks.scaffold,
        hook: { matcher, group, signature: signatureOf(command), replaces: hook.replaces ?? [] },
      },
    ];
  });
  return withTags(claims, run.state.receipts);
}

/**
 * Pairs each hook with its receipt: one for the same hook, even another set-up's; else one of this set-up's that is
 * left over, so that a changed hook is updated where it stands.
 */
function withTags(claims: Claim[], receipts: Receipt[]): Claim[] {
  const beside = ({ place, path, hook }: Claim): Receipt[] =>
    receipts.filter(
      (receipt) =>
        receipt.place.file === place.file &&
        equal(receipt.path, path) &&
        valueAt(receipt.group?.fields ?? receipt.value, ['matcher']) === hook?.matcher,
    );
  const isOwn = (claim: Claim, receipt: Receipt): boolean =>
    receipt.owners.every(({ setup }) => setup === claim.owner.setup);
  const same = claims.map((claim) =>
    beside(claim).find(
      (receipt) =>
        equal(receipt.value, claim.value) ||
        (isOwn(claim, receipt) && equal(signatureOf(commandOf(receipt.value) ?? ''), claim.hook?.signature)),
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
          claim.hook?.matcher,
          beside(claim).map(({ tag }) => tag),
        ),
    };
  });
}

/** A shell command that hands the program each argument as exact text. */
function commandLine(resolver: Resolver, hooks: Hooks, hook: Hook, powershell: boolean): string {
  const launcher = resolver.launcher(hook.command);
  const argv = [...wordsOf(launcher), ...(hook.args ?? []).map(resolver.text)];
  const isWindows = resolver.run.host.platform === 'win32' && !resolver.portable;
  // Windows PowerShell drops double quotes and empty arguments, and lets a last backslash escape the quote that it
  // adds. cmd.exe acts on its own signs.
  const isAtRisk =
    (isWindows && isBatchFile(launcher.command) && !survivesCmd(argv)) ||
    (powershell && argv.some((word) => /"|^$|\s.*\\$/s.test(word) || (hooks.expands && word.includes('$'))));
  const words = isAtRisk
    ? [...wordsOf(resolver.launcher('mcprig')), ...wrapperArguments({ secrets: [], env: {}, percent: true, argv })]
    : argv;
  if (powershell) return `& ${words.map(quotePowerShell).join(' ')}`;

  const quote = (word: string): string =>
    quotePosix(word).replaceAll(/\$(?=[\w{])/g, () => (hooks.expands ? "$''" : '$'));
  const rooted = (word: string): string =>
    word.includes(PROJECT_MARK)
      ? word
          .split(PROJECT_MARK)
          .map((part) => part && quote(part))
          .join(hooks.projectRoot ?? '.')
      : quote(word);
  const path = launcher.path.length > 0 && !isWindows ? [`PATH=${quote(launcher.path.join(':'))}:"$PATH"`] : [];
  return [...path, ...words.map(rooted)].join(' ');
}
