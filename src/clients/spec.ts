import type { JsonMap } from '../formats/value.ts';
import { mapValues } from '../formats/value.ts';

/**
 * A client-independent description of a server. Each dialect reads entries into it and writes entries from it. Its
 * strings may contain references (see references.ts); everything else in them is literal.
 */
export interface ServerSpec {
  launch: Launch;
  /** A dotenv file that the client itself reads. */
  envFile?: string;
  /** Variables that the client passes on from its own environment. */
  passEnv?: string[];
  /** Seconds for a tool call, and for the start. */
  timeout?: number;
  startupTimeout?: number;
  denyTools?: string[];
  onlyTools?: string[];
  login?: Login;
  /** A shell command that prints more headers, as a JSON object. */
  headersCommand?: string;
  /** It must run in the client's sandbox, with these rules. */
  sandbox?: JsonMap;
  disabled?: true;
}

export type Launch = StdioLaunch | RemoteLaunch;

export interface StdioLaunch {
  transport: 'stdio';
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

export interface RemoteLaunch {
  transport: 'http' | 'sse';
  url: string;
  headers: Record<string, string>;
}

/** OAuth settings. */
export interface Login {
  clientId?: string;
  scopes?: string[];
  callbackPort?: number;
}

export function guessTransport(url: string): 'http' | 'sse' {
  return /\/sse\/?(?:\?|$)/.test(url) ? 'sse' : 'http';
}

/** The launch with each of its texts converted. */
export function mapTexts<Kind extends Launch>(launch: Kind, convert: (text: string) => string): Kind {
  if (launch.transport !== 'stdio')
    return { ...launch, url: convert(launch.url), headers: mapValues(launch.headers, (text) => convert(text)) };
  const { command, args, env, cwd } = launch;
  return {
    ...launch,
    command: convert(command),
    args: args.map((text) => convert(text)),
    env: mapValues(env, (text) => convert(text)),
    ...(cwd !== undefined && { cwd: convert(cwd) }),
  };
}

export function listLaunchTexts(launch: Launch): string[] {
  if (launch.transport !== 'stdio') return [launch.url, ...Object.values(launch.headers)];
  return [launch.command, ...launch.args, ...Object.values(launch.env), launch.cwd ?? ''];
}

/** Some clients cannot store a timeout or a login setting, so each is taken from the first spec that has it. */
export function firstSettings(
  specs: (ServerSpec | undefined)[],
): Pick<ServerSpec, 'timeout' | 'startupTimeout' | 'login'> {
  const first = <Key extends keyof ServerSpec>(key: Key): ServerSpec[Key] | undefined =>
    specs.map((spec) => spec?.[key]).find(Boolean);
  return { timeout: first('timeout'), startupTimeout: first('startupTimeout'), login: first('login') };
}
