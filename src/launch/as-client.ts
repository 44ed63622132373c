import path from 'node:path';
import type { Client } from '../clients/client.ts';
import {
  type Dialect,
  type Launch,
  launchOf,
  passedByName,
  type RemoteLaunch,
  type StdioLaunch,
} from '../clients/dialect.ts';
import { expand, referencesIn } from '../clients/expansion.ts';
import { type Json, unique, valueAt } from '../formats/value.ts';
import type { Env, Host } from '../host/host.ts';
import { fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { thinEnvironment } from './search.ts';
import { readLaunch } from './spell.ts';
import { layered, readEnvFile } from './wrapper.ts';

/** An entry in a client's file. */
export interface Stored {
  client: Client;
  dialect: Dialect;
  value: Json;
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

/** An entry after its client has expanded it. */
export function expandEntry(host: Host, stored: Stored, lookup: Env): Expanded | undefined {
  const { dialect, value, project } = stored;
  const launch = launchOf(dialect, value);
  if (!launch) return undefined;
  const needs: string[] = [];
  const fill = (text: string): string => {
    needs.push(...referencesIn(dialect.expansion, text));
    const expanded = expand(dialect.expansion, text, (name) => lookup[name]);
    if (!dialect.projectVariable) return expanded;
    const known: Record<string, string> = { workspaceFolder: project ?? host.cwd, userHome: host.home };
    return expanded.replaceAll(
      /\$\{(workspaceFolder|userHome|\/|pathSeparator|input:[^}]*)\}/g,
      (whole, name: string) => {
        if (!name.startsWith('input:')) return known[name] ?? path.sep;
        needs.push(name);
        return whole;
      },
    );
  };
  const result = (expanded: Launch, envFile?: string): Expanded => {
    const names = unique(needs);
    return { launch: expanded, needs: names, unset: names.filter((name) => !lookup[name]), envFile };
  };

  if (launch.transport !== 'stdio') return result(expandRemote(launch, lookup, needs, fill));
  const passed = passedByName(value);
  needs.push(...passed);
  const env = Object.fromEntries([
    ...passed.flatMap((name) => (lookup[name] ? [[name, lookup[name]]] : [])),
    ...Object.entries(launch.env).map(([name, text]) => [name, fill(text)]),
  ]);
  const envFile = dialect.envFileKey && valueAt(value, [dialect.envFileKey]);
  const expanded = {
    ...launch,
    command: fill(launch.command),
    args: launch.args.map(fill),
    env,
    cwd: launch.cwd && fill(launch.cwd),
  };
  return result(
    expanded,
    typeof envFile === 'string' && envFile ? path.resolve(project ?? host.cwd, fill(envFile)) : undefined,
  );
}

function expandRemote(
  launch: RemoteLaunch,
  lookup: Env,
  needs: string[],
  fill: (text: string) => string,
): RemoteLaunch {
  const headers = Object.entries(launch.headers).flatMap(([header, text]) => {
    const names = [...secretsNamedIn(text), ...(/\$\{(input:[^}]*)\}/.exec(text)?.slice(1) ?? [])];
    needs.push(...names);
    return names.every((name) => lookup[name]) ? [[header, fillSecrets(text, (name) => lookup[name])]] : [];
  });
  return { ...launch, url: fill(launch.url), headers: Object.fromEntries(headers) };
}

/** The whole environment of a server: what it inherits, then the client's env file, then its entry's own. */
export function serverEnvironment(host: Host, inherited: Env, { launch, envFile }: Expanded<StdioLaunch>): Env {
  return layered(host, inherited, (envFile && readEnvFile(host, envFile)) || {}, launch.env);
}

/** The values in the env files that an entry loads. They are there to be kept out of sight. */
export function envFileValues(host: Host, { launch, envFile }: Expanded, folder: string): string[] {
  const { argv = [], envFile: ours = undefined } = launch.transport === 'stdio' ? readLaunch(launch) : {};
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
