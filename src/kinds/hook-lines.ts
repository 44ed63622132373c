import type { Hooks } from '../clients/client.ts';
import { PROJECT } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import { quotePosix, quotePowerShell } from '../formats/shell.ts';
import { isInstalled } from '../inventory/config-files.ts';
import { toArgv } from '../launch/encode.ts';
import type { Launcher } from '../launch/resolve.ts';
import { isBatchFile, survivesCmd } from '../launch/windows.ts';
import { wrapperArguments } from '../launch/wrapper.ts';
import type { ClaimInput } from './kind.ts';

/** A hook's command, for the shell that will run it. */
export type HookLine = Pick<Parameters<Hooks['handler']>[0], 'command' | 'args' | 'powershell' | 'onWindows'> & {
  usesSelf?: boolean;
};

/** Builds a hook's command in the form that this client needs. */
export function hookLine({ context, resolved, client }: ClaimInput, launcher: Launcher, args: string[]): HookLine {
  const { host } = context;
  const { scope } = resolved.setup;
  const hooks = client.hooks as Hooks;
  const argv = [...toArgv(launcher), ...args];
  if (scope === 'project') {
    const onWindows = powerShellLine(argv.map((word) => word.replaceAll(PROJECT, '.')));
    return { command: posixLine(argv, hooks, []), powershell: false, onWindows };
  }
  if (host.platform !== 'win32') return { command: posixLine(argv, hooks, launcher.path), powershell: false };

  const guarded = (usesSelf: boolean, spell: (words: string[]) => HookLine): HookLine => ({
    ...spell(
      usesSelf ? [...toArgv(resolved.self), ...wrapperArguments({ secrets: [], env: {}, percent: true, argv })] : argv,
    ),
    usesSelf,
  });
  const inPowerShell = guarded(isAtRisk(argv, hooks), (words) => ({
    command: powerShellLine(words),
    powershell: true,
  }));
  if (!hooks.takesArgs) return inPowerShell;

  // Another client that also runs these hooks passes `command` to PowerShell, and may ignore `args`.
  const isBorrowed = clients.some(
    (other) =>
      other.hooks?.alsoRuns?.client === client.id &&
      other.hooks.alsoRuns.scopes.includes(scope) &&
      (resolved.clients.includes(other) || isInstalled(context, other)),
  );
  // With no shell a batch file cannot start, and the client still expands `${NAME}`.
  const needsWrapper = isBatchFile(argv[0] as string) || argv.some((word) => word.includes('${'));
  const shellFree = guarded(needsWrapper, ([command = '', ...rest]) => ({ command, args: rest, powershell: false }));
  return isBorrowed ? inPowerShell : shellFree;
}

function powerShellLine(words: string[]): string {
  return `& ${words.map(quotePowerShell).join(' ')}`;
}

/**
 * Whether Windows would alter one of these arguments. PowerShell drops double quotes and empty arguments, and lets a
 * trailing backslash escape the quote that it adds. cmd.exe interprets its own metacharacters.
 */
function isAtRisk(argv: string[], hooks: Hooks): boolean {
  return (
    (isBatchFile(argv[0] as string) && !survivesCmd(argv)) ||
    argv.some((word) => /"|^$|\s.*\\$/s.test(word) || (hooks.expands && word.includes('$')))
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
