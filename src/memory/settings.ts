import path from 'node:path';
import { parseDotenv } from '../formats/dotenv.ts';
import { decode } from '../formats/encoding.ts';
import { TextError } from '../formats/syntax.ts';
import { usageFailure } from '../host/failure.ts';
import { type Host, variable } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';
import type { ServeOptions } from './types.ts';
import { chosenFolder, sharedDefault, type Workspace, workspaceAround, workspaceAt } from './workspace.ts';

export interface Settings {
  /** The host, with the env file's variables. */
  host: Host;
  /** The workspace that the user chose for this connection, if any. */
  pinned?: Workspace;
}

export function readSettings(started: Host, { config, envFile }: ServeOptions): Settings {
  const fromFile = envFile === undefined ? {} : parseFile(path.resolve(started.cwd, envFile), parseDotenv);
  const env = { ...started.env };
  // Read only mcprig's variables: a project's XDG_DATA_HOME is for its own programs, and would split the database.
  for (const name of ['MCPRIG_WORKSPACE', 'MCPRIG_DATA_DIR']) env[name] = variable(started, name) ?? fromFile[name];
  const host = { ...started, env };

  const named = env.MCPRIG_WORKSPACE?.trim();
  if (named === sharedDefault.project) return { host, pinned: sharedDefault };
  if (named) return { host, pinned: workspaceAt(host, chosenFolder(host, named, 'MCPRIG_WORKSPACE')) };
  if (config === undefined) return { host };

  const file = path.resolve(host.cwd, config);
  const configured = parseFile(file, parseConfig);
  const beside = path.dirname(file);
  if (configured === undefined) return { host, pinned: workspaceAround(host, chosenFolder(host, beside, file)) };
  return { host, pinned: workspaceAt(host, chosenFolder(host, path.resolve(beside, configured), file)) };
}

function parseFile<Value>(file: string, parse: (text: string) => Value): Value {
  const bytes = readBytes(file, MiB);
  if (!bytes) throw usageFailure(`${file}: no such file.`, 'Create it, or leave out the option that names it.');
  try {
    return parse(decode(bytes).text);
  } catch (error) {
    throw error instanceof TextError ? usageFailure(error.in(file), error.fix) : error;
  }
}

/** The value of `workspace`, the only setting. */
function parseConfig(text: string): string | undefined {
  const fail = (message: string): TextError =>
    new TextError(message, undefined, 'Write it as {"workspace": "FOLDER"}.');
  let config: unknown;
  try {
    config = JSON.parse(text.trim() || '{}');
  } catch {
    throw fail('this is not valid JSON');
  }
  if (typeof config !== 'object' || config === null || Array.isArray(config)) throw fail('expected an object');
  const { workspace, ...others } = config as Record<string, unknown>;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw fail(`unknown key "${unknown}"`);
  if (workspace !== undefined && typeof workspace !== 'string') throw fail('"workspace" must be a string');
  return workspace;
}
