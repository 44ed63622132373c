import path from 'node:path';
import { mapValues } from '../formats/value.ts';
import { errorCode, Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { endGroup } from '../host/process.ts';
import { MiB } from '../host/read.ts';
import type { SecretCommand, SecretFile } from './file.ts';
export const commandVariables: RegExp =
  /^(?:PATH|DBUS_SESSION_BUS_ADDRESS|XDG_(?:RUNTIME_DIR|CONFIG_HOME|DATA_HOME)|GNUPGHOME|PASSWORD_STORE_DIR|OP_(?:ACCOUNT|CONFIG_DIR)|GH_(?:HOST|CONFIG_DIR))$/i;

/** The file with the output of each of its commands as a value. */
export function withCommandValues(host: Host, file: SecretFile): SecretFile {
  const outputs = outputsFor(host.signal);
  if (!file.commands) return file;
  const values = mapValues(file.commands, (command, name) => {
    const key = JSON.stringify(command);
    if (!outputs.has(key)) outputs.set(key, runForOutput(host, name, command));
    return outputs.get(key) as string;
  });
  return { ...file, values: { ...file.values, ...values } };
}

function runForOutput(host: Host, name: string, { argv, env, seconds }: SecretCommand): string {
  // Not execa: a synchronous import would put it into the start of every wrapped server.
  const { spawnSync } = require('node:child_process') as typeof import('node:child_process');
  const [program = '', ...args] = argv;
  const PATH = [env.PATH, host.env.PATH].filter(Boolean).join(path.delimiter);
  // Windows runs a batch file only through its shell.
  const shell = host.platform === 'win32' && /\.(?:cmd|bat)$/i.test(program);
  const [command = '', ...words] = shell
    ? [argv.map((word) => `"${word.replaceAll('"', '""')}"`).join(' ')]
    : [program, ...args];
  const { pid, status, signal, error, stdout } = spawnSync(command, words, {
    cwd: host.home,
    env: { ...env, ...host.env, PATH },
    shell,
    // Node honours this for a synchronous child too, though its types leave it out.
    ...(host.platform !== 'win32' && { detached: true }),
    windowsHide: true,
    timeout: Math.ceil(seconds * 1000),
    killSignal: 'SIGKILL',
    maxBuffer: MiB,
    encoding: 'utf8',
    // What it prints on standard error may hold the secret too.
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  if (error && pid) endGroup({ pid, exitCode: status }, 'SIGKILL');
  const [value, code] = [stdout?.trimEnd() ?? '', error && errorCode(error)];
  const isDone = !error && status === 0;
  if (isDone && value !== '' && !value.includes('\0')) return value;
  const ending = status ? `exited with code ${status}` : `failed (${code ?? signal})`;
  const cause = code === 'ETIMEDOUT' ? `did not finish within ${seconds} s` : isDone ? 'printed no text' : ending;
  throw new Failure(
    'secret-command-failed',
    `The command for the secret ${name}, ${tilde(host, program)}, ${cause}.`,
    'To see why, run it yourself in your home folder. A password manager may be locked.',
  );
}

/** A password manager may ask the user each time, so a command runs once in a run. The run's signal is the key. */
const outputsFor = memoize((_: AbortSignal) => new Map<string, string>());
