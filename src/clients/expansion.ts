/** How a client expands variables in an entry. */
export interface Expansion {
  /** Text that it would change. */
  touches: RegExp;
  /** Its references: group 1 or 3 is the variable's name, group 2 a default. */
  reference?: RegExp;
  /** Spells a reference. Undefined if it has none that works in headers. */
  write?: (name: string) => string;
}

const braces = (name: string): string => `\${${name}}`;
const bracedOrBare = /\$\{(\w+)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)/g;

export const expansions = {
  none: { touches: /(?!)/ },
  /** Its docs say nothing, so anything like a reference is kept away from it. */
  unknown: { touches: /\$\{/ },
  braces: { touches: /\$\{/, reference: /\$\{(\w+)(?::-([^}]*))?\}/g, write: braces },
  dollar: { touches: /\$[\w{]/, reference: bracedOrBare, write: braces },
  shell: { touches: /[$`]/, reference: bracedOrBare, write: braces },
  editor: { touches: /\$\{/, reference: /\$\{env:(\w+)\}/g, write: (name) => `\${env:${name}}` },
  opencode: { touches: /\{(?:env|file):/, reference: /\{env:(\w+)\}/g, write: (name) => `{env:${name}}` },
  continue: {
    touches: /\$\{/,
    reference: /\$\{\{\s*secrets\.(\w+)\s*\}\}/g,
    write: (name) => `\${{ secrets.${name} }}`,
  },
} as const satisfies Record<string, Expansion>;

/** Replaces the client's references. One with no value and no default stays as it is. */
export function expand(expansion: Expansion, text: string, lookup: (name: string) => string | undefined): string {
  if (!expansion.reference) return text;
  return text.replaceAll(expansion.reference, (whole, ...groups: unknown[]) => {
    const [braced, fallback, bare] = groups.slice(0, -2) as (string | undefined)[];
    return lookup(braced ?? bare ?? '') ?? fallback ?? whole;
  });
}

export function referencesIn(expansion: Expansion, text: string): string[] {
  const matches = expansion.reference ? [...text.matchAll(expansion.reference)] : [];
  return matches.filter((match) => match[2] === undefined).map((match) => (match[1] ?? match[3]) as string);
}
