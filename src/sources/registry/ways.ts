import { compact, isEmpty, mapValues } from '../../formats/value.ts';
import type { Package } from '../../launch/packages.ts';
import { parsePackage, runnerWords } from '../../launch/packages.ts';
import { referenceTo } from '../../manifest/inputs.ts';
import type { Input, Server } from '../../manifest/schema.ts';
import { headerVariable } from '../../manifest/variables.ts';
import { isPlaceholder } from '../../secrets/placeholders.ts';
import { isSecretName } from '../../secrets/recognise.ts';
import { plainText, type RecordInput, type RecordPackage, type RecordRemote, type ServerRecord } from './record.ts';

/** One way to run a record's server. */
export interface Way {
  /** What `--use` calls it: `npm`, `pypi`, `oci`, `nuget` or `remote`, numbered from the second of a kind on. */
  id: string;
  description: string;
  /** Why mcprig cannot run it, if it cannot. */
  refusal?: string;
  server: Server;
  inputs: Record<string, Input>;
  notes: string[];
}

const runners: Record<string, string> = { npm: 'npx', pypi: 'uvx', nuget: 'dnx', oci: 'docker' };

/** The best first: packages that need only a runner, then containers, then remote servers. A `runtimeHint` is never used. */
export function listWays(record: ServerRecord, name: string): Way[] {
  const order = [...Object.keys(runners), 'remote'];
  const isSse = ({ type }: RecordRemote): number => Number(type === 'sse');
  const ways = [
    ...(record.packages ?? []).map((each) =>
      buildWay(each.registryType, `the ${each.registryType} package ${each.identifier}`, (asker) =>
        packageServer(each, asker),
      ),
    ),
    ...(record.remotes ?? [])
      .toSorted((a, b) => isSse(a) - isSse(b))
      .map((each) => buildWay('remote', `the remote server ${each.url}`, (asker) => remoteServer(each, name, asker))),
  ].sort((a, b) => order.indexOf(a.id) - order.indexOf(b.id));
  const numbered = ways.map((way, at) => {
    const earlier = ways.slice(0, at).filter(({ id }) => id === way.id).length;
    return earlier > 0 ? { ...way, id: `${way.id}-${earlier + 1}` } : way;
  });
  const warning = 'Its container takes a fixed port, so only one client at a time can start it.';
  return [
    ...numbered.filter((way) => !publishesPort(way)),
    ...numbered.filter(publishesPort).map((way) => ({ ...way, notes: [...way.notes, warning] })),
  ];
}

function publishesPort({ server: { command, args = [] } }: Way): boolean {
  return command === 'docker' && /(?:^| )(?:-p|--publish)[ =]\S+:\S/.test(args.join(' '));
}

/** Turns a record's inputs into a manifest's. */
interface Asker {
  /** The text for an input: its fixed value with its variables, or else a question called `name`. */
  text: (input: RecordInput, name: string) => string;
  tell: (note: string) => void;
}

function buildWay(id: string, description: string, make: (asker: Asker) => Server | string): Way {
  const [inputs, notes]: [Way['inputs'], string[]] = [{}, []];
  const ask = (wanted: string, input: Partial<RecordInput>, isRequired: boolean): string => {
    const name = wanted
      .replaceAll(/\W+/g, '_')
      .replace(/^_+(?=.)|^$/, '')
      .replace(/^(?=\d|$)/, '_');
    const fallback = input.default || undefined;
    const choices =
      input.choices?.length && (!fallback || input.choices.includes(fallback)) ? input.choices : undefined;
    const isExample = fallback !== undefined && (isPlaceholder(fallback, name) || fallback.includes('${'));
    const secret =
      input.isSecret ||
      (isSecretName(name) && !choices && !fallback && !['boolean', 'number', 'filepath'].includes(input.format ?? ''));
    inputs[name] = compact({
      description: plainText(input.description) || undefined,
      secret: secret || undefined,
      required: isRequired || (Object.hasOwn(inputs, name) && inputs[name]?.required !== false) ? undefined : false,
      default: isExample ? undefined : fallback,
      choices: secret ? undefined : choices,
    });
    return referenceTo(name);
  };
  // A manifest would read `${env:NAME}` from the shell. An input's default is never read again, so there it stays text.
  const asText = (reference: string): string => {
    const name = `text_${Object.keys(inputs).length + 1}`;
    inputs[name] = { description: `In place of ${plainText(reference)}`, secret: false, default: reference };
    return referenceTo(name);
  };
  const text: Asker['text'] = (input, name) => {
    const { value, variables, isRequired } = input;
    if (value == null || (value === '' && !input.type)) return ask(name, input, isRequired ?? false);
    // Many records have `{name}` with no such variable, but still expect the user to supply a value.
    return value.replaceAll(/\$?\{([A-Za-z_][\w.-]*)\}|\$\{[^}]*\}?/g, (whole, key: string | undefined) => {
      if (key === undefined) return asText(whole);
      const own = variables && Object.hasOwn(variables, key) ? variables[key] : undefined;
      if (own?.value != null) return own.value.replaceAll(/\$\{[^}]*\}?/g, asText);
      if (!own && /^\$\{(?:workspaceFolder|userHome)\}$/.test(whole)) return whole;
      const inherited = { description: input.description, isSecret: input.isSecret || isSecretName(input.name ?? '') };
      return ask(
        key,
        { ...inherited, ...own, isSecret: own?.isSecret ?? inherited.isSecret },
        own?.isRequired ?? isRequired ?? !own,
      );
    });
  };
  const server = make({ text, tell: (note) => void notes.push(note) });
  const common = { id: plainText(id), description: plainText(description), inputs, notes };
  return typeof server === 'string' ? { ...common, server: {}, refusal: plainText(server) } : { ...common, server };
}

function remoteServer({ type, url, headers, variables }: RecordRemote, name: string, { text }: Asker): Server | string {
  if (!['streamable-http', 'sse', 'http'].includes(type ?? '')) return `its transport "${type}" is unknown`;
  const required = mapValues(variables ?? {}, (each) => ({ ...each, isRequired: true }));
  const pairs = (headers ?? []).flatMap((header) => {
    if (!header.name) return [];
    // The user has a token, and should not have to know of the scheme.
    const isBareToken =
      /^authorization$/i.test(header.name) && !header.value && !/\bbasic\b/i.test(header.description ?? '');
    const description = `${header.description ?? ''}${isBareToken ? ' (the token alone, without "Bearer")' : ''}`;
    const own = text({ ...header, description }, headerVariable(name, header.name));
    return [[header.name, isBareToken ? `Bearer ${own}` : own]];
  });
  return compact({
    type: type === 'sse' ? 'sse' : 'http',
    url: text({ value: url, variables: required, isRequired: true }, 'url'),
    headers: pairs.length > 0 ? Object.fromEntries(pairs) : undefined,
  });
}

function packageServer(given: RecordPackage, asker: Asker): Server | string {
  const { registryType: type, identifier, transport, registryBaseUrl } = given;
  if (type === 'mcpb') return 'it is an MCPB bundle, which mcprig does not unpack';
  if (!Object.hasOwn(runners, type)) return 'mcprig has no runner for that kind of package';
  if ((transport?.type ?? 'stdio') !== 'stdio')
    return `it speaks ${transport?.type}, not stdio, so you must start it yourself and add its URL`;
  const version = given.version || undefined;
  const isValid =
    type === 'npm' || type === 'pypi'
      ? parsePackage(type, `${identifier}@${version ?? 'latest'}`)
      : /^\w[\w.:/@+-]*$/.test(identifier + (version ?? ''));
  if (!isValid) return 'its name or version is not valid';
  if (registryBaseUrl && type !== 'oci' && !/npm|pypi|python|nuget/.test(registryBaseUrl))
    asker.tell(
      `Its record lists the package at ${plainText(registryBaseUrl)}, but ${runners[type]} fetches it from the registry in your own settings.`,
    );

  if (type === 'nuget' && (version ?? 'latest') === 'latest')
    asker.tell('Its package has no fixed version, so it may change from one start to the next.');

  const env = Object.fromEntries(
    (given.environmentVariables ?? []).flatMap((each) => (each.name ? [[each.name, asker.text(each, each.name)]] : [])),
  );
  const [before, after] = [given.runtimeArguments, given.packageArguments].map((list, at) =>
    (list ?? []).flatMap((each, position) => argumentWords(each, position, at === 0, asker)),
  ) as [string[], string[]];
  const words =
    type === 'oci'
      ? containerWords(given, before, env, asker)
      : runnerLine(type, identifier, version ?? 'latest', before);
  if (typeof words === 'string') return words;
  const [command, ...args] = [...words, ...(type === 'nuget' && after.length > 0 ? ['--'] : []), ...after];
  return compact({ command, args, env: isEmpty(env) ? undefined : env });
}

/** The flags of npx, uvx, dnx and docker that take no value, and some that take one. Records seldom say which. */
const runnerSwitches =
  /^(?:-(?:y|i|t|it|q)|--(?:yes|interactive|tty|rm|init|quiet|silent|refresh|no-cache|read-only|prerelease|run))$/;
const runnerOptions =
  /^(?:-[evpwu]|--(?:env|env-file|volume|mount|publish|network|name|user|workdir|python|with|registry))$/;

function argumentWords(argument: RecordInput, position: number, isForRunner: boolean, { text }: Asker): string[] {
  const { name, value, valueHint, format, isRequired } = argument;
  if (argument.type === 'positional' || !name) return [text(argument, valueHint ?? name ?? `argument_${position + 1}`)];
  const flag = text({ value: name.startsWith('-') ? name : `--${name}`, variables: argument.variables }, name);
  const hasValue = Boolean(value ?? argument.default);
  // `--flag false` would switch it on in most programs, so the answer to a boolean is the flag itself.
  if (format === 'boolean' && (!hasValue || (value ?? argument.default) === 'false')) {
    if (isRequired && !hasValue) return [flag];
    const isOpen = value == null && !flag.includes('${');
    return isOpen
      ? [text({ ...argument, default: undefined, isRequired: false, isSecret: false, choices: [flag] }, name)]
      : [];
  }
  const isBare = runnerSwitches.test(flag) || (isRequired && !runnerOptions.test(flag));
  if (!hasValue && isForRunner && !argument.isSecret && !valueHint && isBare) return [flag];
  return [flag, text(argument, name)];
}

/** A runner takes its first plain word for the package, so the record may put only flags before ours. */
function runnerLine(type: string, name: string, version: string, given: string[]): string[] | string {
  if (type === 'nuget')
    return [
      'dnx',
      ...given.filter((word) => word !== '--yes'),
      version === 'latest' ? name : `${name}@${version}`,
      '--yes',
    ];
  const kind = type as Package['type'];
  if (kind === 'pypi' && given[0] === '-m')
    return ['uvx', '--from', ...runnerWords({ type: kind, name, version }).slice(1), 'python', ...given];
  const isSelf = (word: string): boolean => parsePackage(kind, word)?.name.replace(/\[.*/, '') === name;
  const words = runnerWords({
    type: kind,
    name: parsePackage(kind, given.find(isSelf) ?? name)?.name as string,
    version,
  });
  const own = given.filter(
    (word, at) =>
      !/^(?:-y|--yes)$/.test(word) &&
      !isSelf(word) &&
      !(/^--(?:from|package)$/.test(word) && isSelf(given[at + 1] ?? '')),
  );
  const stray = own.find(
    (word, at) =>
      (kind === 'npm' ? /^(?:-p|-c|--(?:package|call))(?:=|$)/ : /^--from(?:=|$)/).test(word) ||
      (!word.startsWith('-') && !own[at - 1]?.startsWith('-')),
  );
  return stray
    ? `its record puts "${stray}" where ${words[0]} would treat it as the package or command to run`
    : [...words.slice(0, -1), ...own, words.at(-1) as string];
}

/** Adds to `env` what the record passes as `-e NAME=VALUE`, so that a secret is on no command line. */
function containerWords(
  { identifier, version }: RecordPackage,
  given: string[],
  env: Record<string, string>,
  { text, tell }: Asker,
): string[] {
  const repository = (image: string): string => image.replace(/^docker\.io\/|(?::[^/:@]+)?(?:@.*)?$/g, '');
  const isTagged = /[:@][^/]*$/.test(identifier);
  const image = isTagged || !version ? identifier : `${identifier}${/^sha\d+:/.test(version) ? '@' : ':'}${version}`;
  if (!/[:@][^/]*$/.test(image) || image.endsWith(':latest'))
    tell('Its image has no fixed version, so it may change when it is pulled again.');
  const isPassing = (word: string | undefined): boolean => word === '-e' || word === '--env';
  const own = given.filter((word, at) => {
    const [, name, value] = (isPassing(given[at - 1]) && /^([\w.-]+)(?:=(.*))?$/s.exec(word)) || [];
    if (name && value !== undefined) env[name] = value;
    // A bare `-e NAME` would hand the container whatever the client has under that name.
    else if (name && !Object.hasOwn(env, name)) env[name] = text({}, name);
    const isRepeated =
      /^(?:docker|run|-i|--interactive|--rm|-it|-t)$/.test(word) || repository(word) === repository(identifier);
    return !name && !isPassing(word) && !isRepeated;
  });
  return ['docker', 'run', '-i', '--rm', ...own, ...Object.keys(env).flatMap((name) => ['-e', name]), image];
}
