import { fillReferences, hasReference, mark, type Reference, showReference } from './references.ts';

/** How a client expands variables in an entry. */
export interface Expansion {
  /** Matches text that the client would expand. */
  touches: RegExp;
  /** Its references: group 1 or 3 is the variable's name, group 2 a default. */
  reference?: RegExp;
  /** Writes a reference to a variable. Undefined if the client has no working syntax for one. */
  write?: (name: string) => string;
  /** It also has `${workspaceFolder}`, `${userHome}` and `${input:ID}`. */
  editorVariables?: true;
}

const braces = { write: (name: string): string => `\${${name}}` } as const;
// Patterns for references limit their length, since many unclosed `${` would otherwise take quadratic time.
const bracedOrBare = /\$\{(\w+)(?::-([^}]{0,4096}))?\}|\$([A-Za-z_]\w*)/g;
const envPrefixed = {
  touches: /\$\{/,
  reference: /\$\{env:(\w+)\}/g,
  write: (name: string): string => `\${env:${name}}`,
};

export const expansions = {
  none: { touches: /(?!)/ },
  /** The client's expansion is undocumented, so nothing that looks like a reference is written to its files. */
  unknown: { touches: /\$\{/ },
  braces: { touches: /\$\{/, reference: /\$\{(\w+)(?::-([^}]{0,4096}))?\}/g, ...braces },
  dollar: { touches: /\$[\w{]/, reference: bracedOrBare, ...braces },
  shell: { touches: /[$`]/, reference: bracedOrBare, ...braces },
  envPrefixed,
  editor: { ...envPrefixed, editorVariables: true },
  opencode: { touches: /\{(?:env|file):/, reference: /\{env:(\w+)\}/g, write: (name) => `{env:${name}}` },
  continue: {
    touches: /\$\{/,
    reference: /\$\{\{\s*secrets\.(\w+)\s*\}\}/g,
    write: (name) => `\${{ secrets.${name} }}`,
  },
} as const satisfies Record<string, Expansion>;

/** Reads a string from a client's file, and marks the parts that the client would expand as references. */
export function readText({ touches, reference, editorVariables }: Expansion, text: string): string {
  if (!touches.test(text)) return text;
  let result = text;
  const replace = (pattern: RegExp, toReference: (...groups: (string | undefined)[]) => Reference): void => {
    // The even pieces are literal; the odd ones are references that were marked before.
    const convert = (piece: string): string =>
      piece.replaceAll(pattern, (...match) => mark(toReference(...match.slice(0, -2))));
    result = result
      .split('\0')
      .map((piece, at) => (at % 2 === 0 ? convert(piece) : piece))
      .join('\0');
  };
  if (reference)
    replace(reference, (_, braced, fallback, bare) => ({ kind: 'env', name: braced ?? bare ?? '', fallback }));
  if (editorVariables) {
    replace(/\$\{(?:(workspaceFolder)|userHome|input:([^}]{0,256}))\}/g, (_, project, input) => ({
      kind: project ? 'project' : input === undefined ? 'home' : 'input',
      name: input ?? '',
    }));
  }
  replace(new RegExp(`${touches.source}(?:(?<=[{:])[^}]{0,256}\\})?`, 'g'), (name = '') => ({ kind: 'native', name }));
  return result;
}

/** The reverse of `readText`. Undefined if the client lacks one of the references, or would expand literal text. */
export function writeText(expansion: Expansion, text: string): string | undefined {
  if (!hasReference(text)) return expansion.touches.test(text) ? undefined : text;
  const written = fillReferences(text, (reference) =>
    reference.kind === 'env' && reference.fallback === undefined && expansion.write
      ? expansion.write(reference.name)
      : showReference(reference),
  );
  return readText(expansion, written) === text ? written : undefined;
}
