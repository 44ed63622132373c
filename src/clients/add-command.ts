/** What the flags of the clients' `mcp add` commands mean. Where two clients have the same flag, they mean the same by it. */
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
  /** Known, and not carried over: one that takes a value, and one that takes none. */
  | 'otherValue'
  | 'otherSwitch'
  /** It only steers the client's own command. */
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

export function addOptionOf(flag: string): AddOption | undefined {
  return (Object.keys(spellings) as AddOption[]).find((option) => spellings[option].includes(flag));
}

/** What a further word of `-e A=1 B=2` or of `-H "A: 1" "B: 2"` looks like. */
export const repeatedValue: Partial<Record<AddOption, RegExp>> = {
  env: /^[A-Za-z_][\w.-]*=/,
  header: /^[\w-]+:(?!\/\/)/,
};

/** The sites and URL schemes of install links, and whose they are. */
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
