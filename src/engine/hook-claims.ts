import type { Client, Hooks } from '../clients/client.ts';
import { quotePosix, quotePowerShell } from '../formats/shell.ts';
import { compact } from '../formats/value.ts';
import { programName } from '../launch/resolve.ts';
import { PROJECT_MARK, wordsOf } from '../launch/spell.ts';
import { isBatchFile, survivesCmd } from '../launch/windows.ts';
import { wrapperArguments } from '../launch/wrapper.ts';
import type { Hook } from '../manifest/schema.ts';
import type { Claim } from './claim.ts';
import { signatureOf } from './handlers.ts';
import { forScope, where } from './places.ts';
import type { Resolver } from './resolver.ts';
import { note } from './run.ts';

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

  const seen: string[] = [];
  return wanted.flatMap((hook): Claim[] => {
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
    const slot = JSON.stringify([event, matcher]);
    seen.push(slot);
    return [
      {
        kind: 'hook',
        name: `${event} ${programName([hook.command].flat()[0] as string)}`,
        owner: { setup: setup.id, client: client.id },
        setup,
        place: { file, format: 'json', ...(portable && { shared: true }) },
        path: ['hooks', event],
        tag: `${setup.id} ${seen.filter((other) => other === slot).length} ${matcher ?? ''}`,
        value: compact({ ...handler, ...(!hooks.grouped && { matcher }) }),
        scaffold: hooks.scaffold,
        hook: { matcher, group, signature: signatureOf(command), replaces: hook.replaces ?? [] },
      },
    ];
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
