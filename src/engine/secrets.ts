import { looksSecret } from '../formats/secrets.ts';
import { contains, equal } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { absolutePath, tilde, variable } from '../host/host.ts';
import { isPath, programName } from '../launch/resolve.ts';
import { readSecretFile, type SecretFile, secretEnvironment, secretPath } from '../launch/secret-file.ts';
import { readLaunch } from '../launch/spell.ts';
import { readEnvFile } from '../launch/wrapper.ts';
import { secretNames } from '../manifest/literals.ts';
import { expandFor, fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { type Ask, note, type Run } from './run.ts';
import { type Entry, scan } from './scan.ts';
import { type Named, secretsId } from './server-claims.ts';
import type { Request } from './setups.ts';
import type { Place } from './state.ts';
import type { Step } from './step.ts';

export interface Gathered {
  id: string;
  file: SecretFile;
  /** The step that stores them, if they are not stored as they should be. */
  step?: Step;
}

/** Finds a value for each secret of one server. A remote server's are used for the probe, and not stored. */
export async function gatherSecrets(run: Run, request: Request, named: Named, ask?: Ask): Promise<Gathered> {
  const { host, options } = run;
  const { setup, before } = request;
  const { name, server } = named;
  const names = secretNames(server);
  const id = secretsId(setup, name);
  const target = secretPath(host, id, setup.project);
  const stored = server.url ? undefined : readSecretFile(host, target);
  const expand = (text: string): string => expandFor(host, setup, text);
  const envFile = server.envFile && absolutePath(host, setup.folder, expand(server.envFile));
  const inEnvFile = (envFile && readEnvFile(host, envFile)) || {};

  const values: Record<string, string> = { ...stored?.values };
  const literals: Record<string, string> = { ...stored?.literals };
  const followed: string[] = [];
  const missing: string[] = [];
  for (const key of names) {
    const literal = request.literals.find((each) => each.server === name && each.name === key)?.value;
    const fate = server.url
      ? `it is not kept: set ${key} to the value that you gave`
      : "it goes into a private file and not into any client's";
    if (literal) note(run, 'info', `${name}: ${key} looks like a secret, so ${fate}.`);
    const isOutdated = before?.source && !options.force && literal && stored?.literals[key] === literal;
    if (literal) literals[key] = literal;
    const [inShell, inFile] = [variable(host, key), inEnvFile[key]];
    // What `secret set` stored wins over a stale shell, unless the set-up is new or the user insists.
    const kept = before && !options.force ? (stored?.followed.includes(key) && inFile) || values[key] : undefined;
    const value =
      (!isOutdated && literal) ||
      kept ||
      inShell ||
      inFile ||
      values[key] ||
      (await fromExistingEntry(run, named, key, expand)) ||
      (!server.url && options.mode === 'apply' && (await ask?.secret(name, key)));
    if (value) values[key] = value;
    else missing.push(key);
    if (value && value === inFile && (value !== kept || stored?.followed.includes(key))) followed.push(key);
    const ignored = [inShell, inFile, literal].findIndex((other) => value === kept && other && other !== value);
    if (ignored !== -1) {
      note(
        run,
        'warn',
        `${name} keeps its stored ${key}, though ${['this shell', 'its env file', 'the manifest'][ignored]} has another. To replace it, run: mcprig secret set ${name} ${key}`,
      );
    }
  }
  for (const value of [...Object.values(values), ...Object.values(literals)]) run.secrets.add(value);
  const templates = Object.entries(server.env ?? {}).flatMap(([key, text]) =>
    secretsNamedIn(text).length > 0 ? [[key, expand(text)]] : [],
  );
  const file: SecretFile = { version: 1, values, templates: Object.fromEntries(templates), followed, literals };
  if (server.url) return { id, file };

  if (missing.length > 0) {
    const message = `The server "${name}" needs the secret ${missing.join(', ')}, which is not set.`;
    const fix = `Export it${envFile ? `, put it into ${tilde(host, envFile)}` : ''}, or run the command in a terminal to be asked for it.`;
    if (options.mode === 'apply' && (options.probe || setup.scope !== 'project')) throw new Failure(message, fix);
    note(run, 'warn', `${message} ${fix}`);
    if (options.mode === 'apply') return { id, file };
  }
  const isCurrent = missing.length === 0 && equal(stored, file);
  return {
    id,
    file,
    step: isCurrent ? undefined : await secretStep(run, target, `${names.join(', ')} of ${name}`, file),
  };
}

/** The step that writes a secret file. */
export async function secretStep(run: Run, file: string, name: string, content: SecretFile): Promise<Step> {
  const place: Place = { file, format: 'whole', secret: true };
  const before = (await run.open(place)).document.get(['text']);
  const after = `${JSON.stringify(content, null, 2)}\n`;
  const edits = [{ path: ['text'], before, after }];
  return { action: before ? 'update' : 'add', kind: 'secret', name, clients: [], place, path: ['text'], edits };
}

/** The value that an entry of the same name and launch already has, as after `export | setup -`. */
async function fromExistingEntry(
  run: Run,
  named: Named,
  key: string,
  expand: (text: string) => string,
): Promise<string | undefined> {
  for (const entry of (await scan(run, true)).entries.filter((each) => each.name === named.name)) {
    const value = named.server.url ? headerValue(entry, named, key) : variableValue(run, entry, named, key, expand);
    if (!value) continue;
    note(run, 'info', `${named.name}: ${key} is taken from its entry in ${entry.client.name}.`);
    return value;
  }
  return undefined;
}

function variableValue(
  run: Run,
  entry: Entry,
  { server }: Named,
  key: string,
  expand: (text: string) => string,
): string | undefined {
  if (entry.launch?.transport !== 'stdio') return undefined;
  const { argv, env, secrets } = readLaunch(entry.launch);
  const [command = '', ...args] = argv;
  // A manifest must not get a credential for some other program, or for the same one pointed elsewhere.
  const isSameProgram = [server.command ?? []]
    .flat()
    .map(expand)
    .some((each) => (isPath(each) ? each === command : each === programName(command)));
  const settings = Object.entries(server.env ?? {}).map(([name, text]) => [name, expand(text)]);
  if (!isSameProgram || !equal(args, (server.args ?? []).map(expand)) || !contains(env, Object.fromEntries(settings)))
    return undefined;
  const files = secrets.map((id) => readSecretFile(run.host, secretPath(run.host, id, entry.project, env)));
  const plain =
    entry.dialect.expansion.touches.test(env[key] ?? '') && !looksSecret('token', env[key] ?? '')
      ? undefined
      : env[key];
  return files.map((file) => file && secretEnvironment(file)[key]).findLast(Boolean) ?? plain;
}

function headerValue({ launch }: Entry, { server }: Named, key: string): string | undefined {
  if (!launch || launch.transport === 'stdio' || launch.url !== server.url) return undefined;
  for (const [header, template] of Object.entries(server.headers ?? {})) {
    const [prefix = '', suffix] = fillSecrets(template, (name) => (name === key ? '\0' : undefined)).split('\0');
    const found = launch.headers[header] ?? '';
    if (suffix === '' && found.startsWith(prefix) && looksSecret('token', found)) return found.slice(prefix.length);
  }
  return undefined;
}
