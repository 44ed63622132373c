import type { Client } from '../clients/client.ts';
import { unique } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';

/** Translates Claude Code's tool names in a matcher to this client's. Tools with no equivalent are reported. */
export function translateMatcher({ id, hooks }: Client, matcher: string): Staged<string> {
  const { names, mcp } = hooks?.toolNames ?? {};
  if (!names) return { value: matcher, diagnostics: [] };
  const own = Object.values(names).flat();
  const unknown: string[] = [];
  const translated = matcher.replaceAll(/mcp__[^|()]*|(?<![\w\\[-])[A-Z][A-Za-z]+(?![\w\]-])/g, (tool) => {
    const found = tool.startsWith('mcp__')
      ? mcp?.(tool)
      : Object.hasOwn(names, tool)
        ? names[tool]?.join('|')
        : undefined;
    if (found === undefined && !own.includes(tool)) unknown.push(tool);
    return found ?? tool;
  });
  const value = /[()]/.test(translated) ? translated : unique(translated.split('|')).join('|');
  const message = `A hook's matcher uses ${unknown.join(', ')}, but this client has no known tool for that. Set a matcher for this client under "clients" in the hook.`;
  return { value, diagnostics: unknown.length > 0 ? [note('warn', 'unsupported', message, id)] : [] };
}
