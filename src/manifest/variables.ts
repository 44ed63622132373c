import { usageFailure } from '../host/failure.ts';
import type { Manifest } from './schema.ts';

/** What the path variables stand for. One that is undefined cannot be used. */
export interface Variables {
  project: string | undefined;
  home: string | undefined;
  manifestDir: string | undefined;
}

// READMEs written for VS Code and Cursor carry the second spelling of each.
const pathVariable = /\$\{(project|workspaceFolder|home|userHome|manifestDir)\}/g;
const aliases: Record<string, keyof Variables> = { workspaceFolder: 'project', userHome: 'home' };

const unavailable: Record<keyof Variables, [string, string]> = {
  project: ['there is no project here: the home folder is never one', "Run the command in the project's folder."],
  home: ['project scope writes no path of one machine', 'Use ${project}, or --scope local.'],
  manifestDir: [
    'the manifest has no folder that this scope can name',
    'Keep the manifest in the project, or use --scope local.',
  ],
};

export function expandPaths(text: string, variables: Variables): string {
  return text.replaceAll(pathVariable, (whole, written: string) => {
    const name = aliases[written] ?? (written as keyof Variables);
    const value = variables[name];
    if (value !== undefined) return value;
    throw usageFailure(`The manifest uses ${whole}, but ${unavailable[name][0]}.`, unavailable[name][1]);
  });
}

/** The same for a manifest in `folder`, applied to `project` on this machine. */
export function expandFor(
  { home }: { home: string },
  place: { folder: string; project?: string },
  text: string,
): string {
  return expandPaths(text, { project: place.project, home, manifestDir: place.folder });
}

/** Finds a folder's path in a text, but not as a piece of a longer name. */
export function pathPattern(folder: string): RegExp {
  return new RegExp(`(?<![\\w.-])${folder.replaceAll(/[^\w/]/g, '\\$&')}(?![\\w.-])`, 'g');
}

export function usesProject(value: Manifest | string): boolean {
  return /\$\{(?:project|workspaceFolder)\}/.test(JSON.stringify(value));
}

const secretReference = /\$\{(?!(?:project|workspaceFolder|home|userHome|manifestDir)\})([A-Za-z_]\w*)\}/g;

/** The secrets that a value of `env` or `headers` names. */
export function secretsNamedIn(template: string): string[] {
  return [...template.matchAll(secretReference)].map((match) => match[1] as string);
}

/** Replaces each `${NAME}` of a secret in one pass, so that a secret's own text is never expanded. */
export function fillSecrets(template: string, lookup: (name: string) => string | undefined): string {
  return template.replaceAll(secretReference, (whole, name: string) => lookup(name) ?? whole);
}

/** The variable that stands for a header's credential when the manifest gave it no name. */
export function headerVariable(server: string, header: string): string {
  const suffix = /^authorization$/i.test(header) ? 'TOKEN' : header.replace(/^x-/i, '');
  return `${server}_${suffix}`.toUpperCase().replaceAll(/\W+/g, '_').replace(/^\d/, '_$&');
}
