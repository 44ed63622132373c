import type { Mention } from './client.ts';
import { plainName } from './tool-rules.ts';

// The ways in which clients name a server in their settings.

/** A setting whose value is exactly the server's name. */
export function nameAt(files: Mention['files'], ...keys: string[]): Mention {
  return { files, keys, rename: (text, from, to) => (text === from ? to : text) };
}

/** Replaces the name in `mcp__SERVER` and `mcp__SERVER__TOOL`, wherever a rule or a pattern has those. */
export const inToolNames: Mention['rename'] = (text, from, to) => {
  const [old, next] = [from, to].map(plainName);
  return text.replaceAll(
    new RegExp(`(?<![\\w-])mcp__(\\((?:[\\w-]+\\|)*)?${old}(?=__|$|[^\\w-])`, 'g'),
    (_, group = '') => `mcp__${group}${next}`,
  );
};

/** The rules under `permissions`. */
export function permissionRules(files: Mention['files']): Mention[] {
  return ['allow', 'ask', 'deny'].map((list) => ({ files, keys: ['permissions', list, '*'], rename: inToolNames }));
}

export function hookMatchers(files: Mention['files'], rename: Mention['rename'] = inToolNames): Mention {
  return { files, keys: ['hooks', '*', '*', 'matcher'], isPattern: true, rename };
}
