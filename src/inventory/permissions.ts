/** What a run may do that it otherwise refuses. */
export type Permission =
  /** Overwrite or delete what the user changed, added or wrote. */
  | 'overwrite'
  /** Take a server name or a setting from another setup. */
  | 'take-over'
  /** Look for launchers, read the shell's variables and choose each entry's form again. */
  | 'refresh'
  /** Write a placeholder, or an argument that looks like a secret, as it is. */
  | 'literal-text'
  /** Give someone else's server an env file outside its own folder. */
  | 'outside-env-file'
  /** Forget a project that is gone, or uninstall while entries still need mcprig. */
  | 'abandon'
  /** Log in with a provider that does not say that it supports PKCE. */
  | 'assume-pkce'
  /** Send credentials over plain HTTP, or download a pack over it. */
  | 'plain-http'
  /** The same, but only where the run has nothing to overwrite: a new setup, a copy, a login or a key. */
  | 'plain-http-if-new';

const forced: Permission[] = [
  'overwrite',
  'take-over',
  'refresh',
  'literal-text',
  'outside-env-file',
  'abandon',
  'assume-pkce',
  'plain-http-if-new',
];

/** The one place where `--force` and `--allow-http` get their meaning. */
export function grantedBy({ force, allowHttp }: { force?: boolean; allowHttp?: boolean }): Permission[] {
  return [...(force ? forced : []), ...(allowHttp ? (['plain-http', 'plain-http-if-new'] as const) : [])];
}

export function may({ options }: { options: { permissions: Permission[] } }, permission: Permission): boolean {
  return options.permissions.includes(permission);
}
