/** The meanings of the flags of the clients' `mcp add` commands. A flag means the same in every client that has it. */
export type AddOption =
  | 'scope'
  | 'transport'
  | 'env'
  | 'header'
  | 'url'
  | 'name'
  | 'command'
  | 'bearerVariable'
  | 'timeout'
  | 'onlyTools'
  | 'denyTools'
  | 'description'
  | 'clientId'
  | 'callbackPort'
  /** Recognised but not imported: `otherValue` takes a value, and `otherSwitch` does not. */
  | 'otherValue'
  | 'otherSwitch'
  /** Affects only the client's own command, not the server entry. */
  | 'ignored';

const spellings: Record<AddOption, string[]> = {
  scope: ['-s', '--scope'],
  transport: ['-t', '--transport', '--type'],
  env: ['-e', '--env'],
  header: ['-H', '--header'],
  url: ['--url'],
  name: ['--name'],
  command: ['--command'],
  bearerVariable: ['--bearer-token-env-var'],
  timeout: ['--timeout'],
  onlyTools: ['--include-tools', '--tools'],
  denyTools: ['--exclude-tools'],
  description: ['--description'],
  clientId: ['--client-id', '--oauth-client-id'],
  callbackPort: ['--callback-port'],
  otherValue: ['--oauth-client-secret', '--oauth-client-registration', '--oauth-resource'],
  otherSwitch: ['--client-secret', '--web', '--trust'],
  ignored: ['--yes', '--force'],
};

export function findAddOption(flag: string): AddOption | undefined {
  return (Object.keys(spellings) as AddOption[]).find((option) => spellings[option].includes(flag));
}

/** Matches an additional value of a flag that takes several, as in `-e A=1 B=2` or `-H "A: 1" "B: 2"`. */
export const repeatedValue: Partial<Record<AddOption, RegExp>> = {
  env: /^[A-Za-z_][\w.-]*=/,
  header: /^[\w-]+:(?!\/\/)/,
};

/** The sites and URL schemes of install links, with the client that each belongs to. */
const installLinks: [RegExp, string][] = [
  [/^cursor:\/\/[^/]*\/mcp\/install|^https:\/\/(?:www\.)?cursor\.com\/(?:[\w-]+\/)?install-mcp/, 'Cursor'],
  [/^vscode(?:-insiders)?:(?:\/\/)?mcp\/install|^https:\/\/(?:insiders\.)?vscode\.dev\/redirect/, 'VS Code'],
  [/^vsweb\+mcp:\/install|^https:\/\/vs-open\.link\/mcp-install|^https:\/\/aka\.ms\/vs\/mcp-install/, 'Visual Studio'],
  [/^https:\/\/kiro\.dev\/launch\/mcp\/add|^kiro:\/\/kiro\.mcp\/add/, 'Kiro'],
  [/^https:\/\/lmstudio\.ai\/install-mcp|^lmstudio:\/\/add_mcp/, 'LM Studio'],
  [/^goose:\/\/extension|^https:\/\/(?:block\.github\.io\/goose|goose-docs\.ai)\/extension/, 'Goose'],
];

export function linkOwner(text: string): string | undefined {
  return installLinks.find(([pattern]) => pattern.test(text))?.[1];
}
