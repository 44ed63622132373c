import path from 'node:path';
import { mapValues } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { MiB } from '../host/read.ts';
import type { SecretFile } from './file.ts';
/** A program that prints a secret, such as a password manager's. */
export interface SecretCommand {
  /** The program's absolute path, and its arguments. */
  argv: string[];
  /** What the shell had of the variables that such programs need, and that clients drop. */
  env: Record<string, string>;
  seconds: number;
}

export const commandVariables: RegExp =
  /^(?:PATH|DBUS_SESSION_BUS_ADDRESS|XDG_(?:RUNTIME_DIR|CONFIG_HOME|DATA_HOME)|GNUPGHOME|PASSWORD_STORE_DIR|OP_(?:ACCOUNT|CONFIG_DIR)|GH_(?:HOST|CONFIG_DIR))$/i;

/** A process asks once, since a password manager may ask the user each time. */
const outputs = new Map<string, string>();

/** The file with the output of each of its commands as a value. */
export function withCommandValues(host: Host, file: SecretFile): SecretFile {
  if (!file.commands) return file;
  const values = mapValues(file.commands, (command, name) => {
    const key = JSON.stringify(command);
    if (!outputs.has(key)) outputs.set(key, outputOf(host, name, command));
    return outputs.get(key) as string;
  });
  return { ...file, values: { ...file.values, ...values } };
}

function outputOf(host: Host, name: string, { argv, env, seconds }: SecretCommand): string {
  const { execaSync } = require('execa') as typeof import('execa');
  const [program = '', ...args] = argv;
  const PATH = [env.PATH, host.env.PATH].filter(Boolean).join(path.delimiter);
  const result = execaSync(program, args, {
    ...{ cwd: host.home, env: { ...env, ...host.env, PATH }, extendEnv: false, reject: false },
    // What it prints on standard error may hold the secret too.
    ...({ stdin: 'ignore', stderr: 'ignore', timeout: seconds * 1000, killSignal: 'SIGKILL', maxBuffer: MiB } as const),
  });
  const value = result.stdout?.trimEnd() ?? '';
  if (!result.failed && value !== '' && !value.includes('\0')) return value;
  const ending = result.exitCode ? `exited with code ${result.exitCode}` : `failed (${result.code ?? result.signal})`;
  const cause = result.timedOut ? `did not finish within ${seconds} s` : result.failed ? ending : 'printed no text';
  throw new Failure(
    'secret-command-failed',
    `The command for the secret ${name}, ${tilde(host, program)}, ${cause}.`,
    'Run it yourself to see why; the password manager may be locked.',
  );
}
