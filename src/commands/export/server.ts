import path from 'node:path';
import { fillReferences, mark, referencesIn, showReference } from '../../clients/references.ts';
import type { ServerSpec, StdioLaunch } from '../../clients/spec.ts';
import { listLaunchTexts } from '../../clients/spec.ts';
import { uncarriedKeys } from '../../clients/uncarried.ts';
import { programName } from '../../formats/shell.ts';
import { compact, contains, isEmpty, type Json, type JsonMap, mapValues, unique } from '../../formats/value.ts';
import { attempt } from '../../host/failure.ts';
import { memoize } from '../../host/memo.ts';
import { pathsIn } from '../../inventory/config-files.ts';
import type { Context } from '../../inventory/context.ts';
import { isOwnPath, readStoredSecrets } from '../../inventory/fingerprint.ts';
import type { Entry } from '../../inventory/scan.ts';
import { wasWritten } from '../../inventory/secret-faults.ts';
import { decodeLaunch } from '../../launch/encode.ts';
import { readDelivery } from '../../launch/remote.ts';
import { resolveLauncher } from '../../launch/resolve.ts';
import { referenceTo } from '../../manifest/inputs.ts';
import { namesInput } from '../../manifest/parts.ts';
import type { Input, Server } from '../../manifest/schema.ts';
import { asLiteral, createPathReplacer, withLiterals } from '../../manifest/variables.ts';
import { secretNames, withoutLiterals } from '../../secrets/literals.ts';
import { isSecretName, looksSecret } from '../../secrets/recognise.ts';
import { isRunner } from '../../sources/pasted.ts';
import { nameFor } from '../../sources/references.ts';
import { withoutSecretArguments, withoutUrlSecrets } from '../../sources/take-secrets.ts';
import { serverIn } from '../../store/setups.ts';
/** One entry in a manifest's terms. */
export interface Exported {
  server: Server;
  inputs: Record<string, Input>;
  /** The values of its secrets, where the entry or its secret files have them. */
  values: Record<string, string>;
  /**
   * It works only in a client that already has this entry, because that client
   * fills in a value or finds the launcher.
   */
  isBound: boolean;
}

/** Converts an entry to a manifest server without secrets or home paths, or returns the reason why it cannot. */
export function exportServer(context: Context, entry: Entry, forTeam = false): Exported | string {
  const { spec, project, name } = entry;
  if (!spec) return 'it has neither a command nor a URL';
  const delivery = readDelivery(spec);
  const launch = delivery?.remote ?? spec.launch;
  const [vital] = [
    ...uncarriedKeys(entry.at.dialect, entry.value).vital,
    ...(delivery?.via === 'native' && spec.headersCommand ? [entry.at.dialect.headersCommandKey] : []),
  ];
  if (vital) return `a manifest cannot hold its setting "${vital}"`;

  // A team's files are public already, so a default password such as `postgres` there is not a secret.
  const withSecretDefault = listLaunchTexts(launch)
    .flatMap(referencesIn)
    .find(({ name: key, fallback }) => fallback && looksSecret(forTeam ? '' : key, fallback));
  if (withSecretDefault)
    return `it has a secret as the default of ${withSecretDefault.name}, which must be taken out first`;
  const stored = readStoredSecrets(context, entry);
  const [inputs, values]: [Exported['inputs'], Exported['values']] = [{}, { ...stored.values }];
  let isBound = false;
  const asSecret = (key: string, value?: string): string => {
    inputs[key] = { secret: true };
    if (value !== undefined) values[key] = value;
    return referenceTo(key);
  };
  /**
   * A manifest supports `${NAME}` and `${NAME:-default}` in variables, headers and URLs.
   * Elsewhere such a reference becomes an input.
   */
  const inManifest = (text: string, takesVariables: boolean): string =>
    fillReferences(
      text
        .split('\0')
        .map((piece, at) => (at % 2 ? piece : asLiteral(piece)))
        .join('\0'),
      (each) => {
        const { kind, name: key, fallback } = each;
        if (kind === 'project') return project ? '${project}' : '${workspaceFolder}';
        if (kind === 'home' || (kind === 'env' && /^(?:HOME|USERPROFILE)$/.test(key))) {
          isBound ||= forTeam;
          return '${home}';
        }
        if (kind === 'env' && takesVariables && !(fallback !== undefined && isSecretName(key)))
          return showReference(each);
        const id =
          kind === 'native' ? nameFor(key.replaceAll(/\W+/g, ' '), { kind: 'other', name: '', server: name }) : key;
        const isSecret = isSecretName(id) || (kind === 'input' && isPasswordPrompt(context, entry, id));
        const about = kind === 'native' ? `In place of ${key}` : undefined;
        inputs[id] = compact({
          secret: isSecret || undefined,
          fromEnv: (kind === 'env' && !isSecret) || undefined,
          default: fallback,
          description: about,
        });
        isBound ||= !isSecret && fallback === undefined;
        return referenceTo(id);
      },
    );
  const portable = (text: string, takesVariables = false): string =>
    createPathReplacer(context.host, project)(inManifest(text, takesVariables));
  const fields =
    launch.transport === 'stdio'
      ? processFields(context, entry, portable, asSecret)
      : {
          type: launch.transport,
          url: withoutUrlSecrets(inManifest(launch.url, true), { server: name, plain: [] }, asSecret),
          headers: mapValues(launch.headers, (text) => inManifest(text, true)),
          login: delivery?.login as JsonMap | undefined,
        };
  if (forTeam && typeof fields.command === 'string' && path.win32.isAbsolute(fields.command)) {
    const isHere = context.exists(fields.command);
    if (!isHere && !isRunner(programName(fields.command))) return 'its command is a path of another machine';
    isBound ||= isHere;
    fields.command = programName(fields.command);
  }
  // A manifest reads a timeout of 1000 or more as milliseconds.
  const timeout = spec.timeout && spec.timeout >= 1000 ? spec.timeout * 1000 : spec.timeout;
  const whole: Server = compact({
    ...fields,
    timeout,
    startupTimeout: spec.startupTimeout,
    install: serverIn(entry.setup?.manifest, name)?.install,
  });
  const plain = Object.entries({ ...whole.env, ...whole.headers }).flatMap(([key, text]) =>
    looksSecret(key, text) && wasWritten(entry, text) ? [key] : [],
  );
  for (const key of plain) inputs[key] = { secret: false };
  const { manifest, literals } = withoutLiterals(
    { mcpServers: { [name]: whole }, inputs: plainInputs(inputs) },
    { plain },
  );
  for (const literal of literals) values[literal.name] = withLiterals(literal.value);
  // A remote server's key is stored and delivered only if it is declared.
  for (const key of delivery ? Object.keys(values) : []) asSecret(key);
  const server = Object.fromEntries(
    Object.entries(serverIn(manifest, name) ?? {}).filter(([, each]) => !isEmpty(each as Json)),
  );
  const text = JSON.stringify(server);
  return {
    server,
    inputs: Object.fromEntries(Object.entries(inputs).filter(([key]) => namesInput(text, key))),
    values,
    isBound,
  };
}

/** Drops secret inputs that have no default, so that a variable filled entirely by one becomes an ordinary secret. */
function plainInputs(inputs: Exported['inputs']): Exported['inputs'] {
  return Object.fromEntries(Object.entries(inputs).filter(([, input]) => !input.secret || input.default !== undefined));
}

function processFields(
  context: Context,
  entry: Entry,
  portable: (text: string, takesVariables?: boolean) => string,
  asSecret: (key: string, value?: string) => string,
): Record<string, Json | undefined> {
  const { project, name } = entry;
  const spec = entry.spec as ServerSpec;
  const { argv, env, envFile, cwd, fill = [], secrets } = decodeLaunch(spec.launch as StdioLaunch);
  const [command = '', ...args] = argv;
  const { values, templates } = readStoredSecrets(context, entry);
  const filled = fill.map((key) => key.replace('?', ''));
  // These variables point to this machine's folders; `setup` computes them again.
  const isMachines = (key: string, value: string): boolean =>
    /^MCPRIG_(?:CONFIG|DATA)_DIR$/.test(key) || (key === 'PATH' && isOwnPath(context, entry, value));
  const isSpare = (key: string, value: string): boolean =>
    secrets.length > 0 && value === mark({ kind: 'env', name: key, fallback: '' });
  const variables = Object.entries(env).filter(([key, value]) => !isMachines(key, value) && !isSpare(key, value));
  const declared = secretNames(serverIn(entry.setup?.manifest, name) ?? {});
  const located = (file: string | undefined): string | undefined =>
    file && portable(file.startsWith('\0') || !project ? file : path.resolve(project, file));
  return {
    command: bareName(context, command) ?? (/^\.\.?[\\/]/.test(command) ? located(command) : portable(command)),
    args: withoutSecretArguments(
      args.map((arg) => portable(arg)),
      { server: name, settled: new Set(), plain: [] },
      asSecret,
    ).map((arg) => filled.reduce((text, key) => text.replaceAll(`{{${key}}}`, () => asSecret(key)), arg)),
    env: {
      ...mapValues(Object.fromEntries(variables), (text) => portable(text, true)),
      ...mapValues(templates, createPathReplacer(context.host, project)),
    },
    secrets: unique([...Object.keys(values), ...declared, ...(spec.passEnv ?? [])]).filter(
      (key) => !filled.includes(key),
    ),
    envFile: located(envFile ?? spec.envFile),
    cwd: located(cwd),
  };
}

/** Whether the entry's file declares this input as a password. */
function isPasswordPrompt(context: Context, { at, keys }: Entry, id: string): boolean {
  const declared = pathsIn(context).peek(at.place.file, [...(keys.slice(0, -2) as string[]), 'inputs']);
  return Array.isArray(declared) && declared.some((input) => contains(input, { id, password: true }));
}

/** The launcher's bare name, if that resolves to the same file here. Its path will differ on another machine. */
const bareName = memoize(({ host }: Context, command: string): string | undefined => {
  const name = programName(command);
  const isSame =
    name === 'mcprig' || attempt(() => resolveLauncher(host, [name], { folder: host.cwd }).command) === command;
  return isSame ? name : undefined;
});
