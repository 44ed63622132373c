import { slug } from '../formats/ids.ts';
import { type Json, valueAt } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { type Host, selectPathModule } from '../host/host.ts';
import { listDownloads } from './downloads.ts';
import type { Input, Manifest } from './schema.ts';

/** The values of the path variables. Using an undefined one is an error. */
export interface Variables {
  project: string | undefined;
  home: string | undefined;
  manifestDir: string | undefined;
  dataDir?: string;
}

// READMEs written for VS Code and Cursor carry the second spelling of each.
const pathVariable = /\$\{(project|workspaceFolder|home|userHome|manifestDir|dataDir)\}/g;
const aliases: Record<string, keyof Variables> = { workspaceFolder: 'project', userHome: 'home' };

const unavailable: Record<keyof Variables, [string, string]> = {
  project: ['there is no project here: the home folder does not count', "Run the command in the project's folder."],
  home: ['project scope cannot contain machine-specific paths', 'Use ${project}, or --scope local.'],
  dataDir: ['that folder is only for server data', 'Name a file beside the manifest.'],
  manifestDir: [
    'this scope cannot refer to the folder of the manifest',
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

/** Where a manifest is applied, and the answers to its inputs. */
export interface Place {
  folder: string;
  project?: string;
  manifest?: Manifest;
  answers?: Record<string, string>;
}

/** Expands path variables and non-secret inputs for this machine, in one pass so that answers are not expanded. */
export function expandFor(
  host: Pick<Host, 'home' | 'env' | 'platform'>,
  place: Place,
  text: string,
  quote: (answer: string, offset: number) => string = String,
): string {
  if (!text.includes('${')) return text;
  const variables = {
    project: place.project,
    home: host.home,
    manifestDir: place.folder,
    dataDir: dataFolder(host, place.manifest ?? {}),
  };
  const inDownloads = listDownloads(host, place).reduce(
    (each, { to, folder }) =>
      each.replaceAll(new RegExp(`\\$\\{(?:data|manifest)Dir\\}/${to.replaceAll('.', '\\.')}(?![\\w.-])`, 'g'), () =>
        asLiteral(folder),
      ),
    text,
  );
  const expanded = inDownloads.replaceAll(
    /\$\{(?:input:([^}]{1,256})|\w+|=[^}]{0,256})\}/g,
    (whole, name: string | undefined, offset: number) => {
      if (name === undefined) return withLiterals(expandPaths(whole, variables));
      const input = valueAt(place.manifest?.inputs as Json, [name]) as Input | undefined;
      const answer =
        (valueAt(place.answers, [name]) as string | undefined) ??
        (input?.default && expandPaths(input.default, variables));
      return !input || input.secret || answer === undefined ? whole : quote(answer, offset);
    },
  );
  return text.includes('://${input:') ? withOneScheme(expanded) : expanded;
}

/** `${=NAME}` in a manifest is the text `${NAME}`. */
export function withLiterals(text: string): string {
  return text.replaceAll('${=', '${');
}

/** Where a manifest's servers keep their data. It outlasts updates, `remove` and, without `--purge`, the uninstall. */
export function dataFolder(host: Pick<Host, 'home' | 'env' | 'platform'>, { name, mcpServers = {} }: Manifest): string {
  return selectPathModule(host).join(folders(host).data, 'servers', slug(name ?? Object.keys(mcpServers)[0] ?? ''));
}

/** Finds a folder's path in a text, but not as a piece of a longer name. */
export function pathPattern(folder: string): RegExp {
  return new RegExp(`(?<![\\w.-])${folder.replaceAll(/[^\w/]/g, '\\$&')}(?![\\w.-])`, 'g');
}

export function usesProject(value: Manifest | string): boolean {
  // An input's description is only ever shown.
  const text = JSON.stringify(value, (key, each) => (key === 'description' && typeof each === 'string' ? '' : each));
  return /\$\{(?:project|workspaceFolder)\}/.test(text);
}

const secretReference = /\$\{(?!(?:project|workspaceFolder|home|userHome|manifestDir|dataDir)\})([A-Za-z_]\w*)\}/g;

/** The secrets that a value of `env` or `headers` names. */
export function secretsNamedIn(template: string): string[] {
  return [...template.matchAll(secretReference)].map((match) => match[1] as string);
}

/** Replaces each `${NAME}` of a secret in one pass, so that a secret's own text is never expanded. */
export function fillSecrets(template: string, lookup: (name: string) => string | undefined): string {
  return template.replaceAll(secretReference, (whole, name: string) => lookup(name) ?? whole);
}

/** Derives a variable name for a header's credential when the manifest gave it none. */
export function headerVariable(server: string, header: string): string {
  const suffix = /^authorization$/i.test(header) ? 'TOKEN' : header.replace(/^x-/i, '');
  return `${server}_${suffix}`.toUpperCase().replaceAll(/\W+/g, '_').replace(/^\d/, '_$&');
}

/** Returns a function that replaces this machine's paths with `${project}` and `${home}`. */
export function createPathReplacer(host: Host, project: string | undefined): (text: string) => string {
  const roots = [...(project ? [[project, '${project}']] : []), [host.home, '${home}']] as [string, string][];
  return (text) => roots.reduce((each, [folder, name]) => each.replaceAll(pathPattern(folder), () => name), text);
}

/** A placeholder for a host name may be answered with a whole URL. This keeps only the answer's scheme. */
export function withOneScheme(text: string): string {
  return text.replaceAll(/\bhttps?:\/\/(?=https?:\/\/)/g, '');
}

/** Escapes text for a manifest, so that nothing in it is read as a reference. */
export function asLiteral(text: string): string {
  return text.replaceAll('${', '${=');
}
