// A reference is a part of a text that the client fills in. It is wrapped in NUL characters, which no argument,
// variable or URL can contain, so a reference and a literal `${NAME}` are never confused.

export interface Reference {
  /** `native` is any other client-specific syntax; its `name` is the original text. */
  kind: 'env' | 'input' | 'project' | 'home' | 'native';
  name: string;
  /** The default value, used if the variable is not set. */
  fallback?: string;
}

const marked = /\0(env|input|project|home|native):([^\0]*)\0/g;

export function mark({ kind, name, fallback }: Reference): string {
  return `\0${kind}:${name}${fallback === undefined ? '' : `:-${fallback}`}\0`;
}

export const PROJECT: string = mark({ kind: 'project', name: '' });

export function hasReference(text: string): boolean {
  return text.includes('\0');
}

export function fillReferences(text: string, fill: (reference: Reference) => string): string {
  if (!hasReference(text)) return text;
  return text.replaceAll(marked, (_, kind: Reference['kind'], body: string) => {
    const [, name = body, fallback] = (kind === 'env' && /^(\w+):-(.*)$/s.exec(body)) || [];
    return fill({ kind, name, fallback });
  });
}

export function referencesIn(text: string): Reference[] {
  const found: Reference[] = [];
  fillReferences(text, (reference) => String(found.push(reference)));
  return found;
}

/** The text without its references. */
export function literalPart(text: string): string {
  return fillReferences(text, () => '');
}

/** A reference in the commonest spelling, for messages. */
export function showReference({ kind, name, fallback }: Reference): string {
  if (kind === 'native') return name;
  const inner = { env: name, input: `input:${name}`, project: 'workspaceFolder', home: 'userHome' }[kind];
  return `\${${inner}${fallback === undefined ? '' : `:-${fallback}`}}`;
}

export function showText(text: string): string {
  return fillReferences(text, showReference);
}

/** The variable under which the answer to a client's prompt is stored. */
export function promptVariable(id: string): string {
  return id.replaceAll(/\W+/g, '_').replace(/^\d/, '_$&').toUpperCase();
}
