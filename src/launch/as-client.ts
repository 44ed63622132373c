import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { fillReferences, referencesIn, showReference } from '../clients/references.ts';
import { type Launch, mapTexts, type ServerSpec, type StdioLaunch, textsOf } from '../clients/spec.ts';
import { type Json, unique } from '../formats/value.ts';
import type { Env, Host } from '../host/host.ts';
import { noSecrets, readSecretFile, type SecretFile, secretPath, valuesIn } from '../secrets/file.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { decodeLaunch } from './encode.ts';
import { thinEnvironment } from './search.ts';
import { layered, readEnvFile } from './wrapper.ts';

/** A server as one client has it. */
export interface ClientEntry {
  client: Client;
  /** The entry as it stands in the file. */
  value: Json;
  spec: ServerSpec | undefined;
  project?: string;
}

export interface Expanded<Kind extends Launch = Launch> {
  launch: Kind;
  /** The variables that the client must supply, and those of them that `lookup` did not have. */
  needs: string[];
  unset: string[];
  /** The dotenv file that the client itself reads. */
  envFile?: string;
}

/** An entry after its client has filled in its references. A header that lacks a value is left out. */
export function expandEntry(host: Host, { spec, project }: ClientEntry, lookup: Env): Expanded | undefined {
  if (!spec) return undefined;
  const needed = (text: string): string[] =>
    referencesIn(text).flatMap(({ kind, name, fallback }) =>
      kind === 'input' ? [`input:${name}`] : kind === 'env' && fallback === undefined ? [name] : [],
    );
  const fill = (text: string): string =>
    fillReferences(text, (reference) => {
      const { kind, name, fallback } = reference;
      if (kind === 'project') return project ?? host.cwd;
      if (kind === 'home') return host.home;
      if (kind === 'native' && /^\$\{(?:\/|pathSeparator)\}$/.test(name)) return path.sep;
      return (kind === 'env' ? (lookup[name] ?? fallback) : undefined) ?? showReference(reference);
    });
  const { launch, passEnv = [], envFile } = spec;
  const needs = unique([...[...textsOf(launch), envFile ?? ''].flatMap(needed), ...passEnv]);
  const known = { needs, unset: needs.filter((name) => !lookup[name]) };
  if (launch.transport !== 'stdio') {
    const headers = Object.entries(launch.headers).filter(([, text]) => needed(text).every((name) => lookup[name]));
    return { ...known, launch: mapTexts({ ...launch, headers: Object.fromEntries(headers) }, fill) };
  }
  const passed = Object.fromEntries(passEnv.flatMap((name) => (lookup[name] ? [[name, lookup[name]]] : [])));
  return {
    ...known,
    launch: mapTexts({ ...launch, env: { ...passed, ...launch.env } }, fill),
    envFile: envFile && path.resolve(project ?? host.cwd, fill(envFile)),
  };
}

/** The whole environment of a server: what it inherits, then the client's env file, then its entry's own. */
export function serverEnvironment(host: Host, inherited: Env, { launch, envFile }: Expanded<StdioLaunch>): Env {
  return layered(host, inherited, (envFile && readEnvFile(host, envFile)) || {}, launch.env);
}

/** All that a server might print and that must not be quoted: its variables, its secrets, and its env files' values. */
export function valuesToHide(
  host: Host,
  entry: ClientEntry,
  expanded: Expanded,
  unsaved?: Map<string, SecretFile>,
): string[] {
  const { launch } = expanded;
  const stored = (launch.transport === 'stdio' ? decodeLaunch(launch).secrets : []).flatMap((id) => {
    try {
      return valuesIn(unsaved?.get(id) ?? readSecretFile(host, secretPath(host, id, entry.project)) ?? noSecrets);
    } catch {
      return []; // Starting the server says what is wrong with the file.
    }
  });
  return [...stored, ...secretsIn(entry.value, true), ...envFileValues(host, expanded, entry.project ?? host.cwd)];
}

function envFileValues(host: Host, { launch, envFile }: Expanded, folder: string): string[] {
  const { argv = [], envFile: ours = undefined } = launch.transport === 'stdio' ? decodeLaunch(launch) : {};
  const files = [envFile, ours, ...argv.slice(1).filter((word) => /\.env(?:\.\w+)?$/.test(word))];
  return files.flatMap((file) => {
    try {
      return Object.values((file && readEnvFile(host, path.resolve(folder, file))) || {}).filter(
        (value) => value.length >= 6,
      );
    } catch {
      return []; // Starting the server says what is wrong with the file.
    }
  });
}

/** What a client, started from this shell or from the desktop, passes on to its servers. */
export function inheritedFrom(host: Host, client: Client): Env {
  const passed = Object.entries(host.env).filter(([name]) => client.inherits?.test(name) ?? true);
  const thin = thinEnvironment(host);
  return layered(host, thin, Object.fromEntries(passed), client.desktop ? thin : {});
}
