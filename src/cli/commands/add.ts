import path from 'node:path';
import { linkOwner } from '../../clients/add-command.ts';
import { hasOffers, loadManifest, withServerName } from '../../commands/load-source.ts';
import { setupOperation } from '../../commands/setup.ts';
import { quotePosix } from '../../formats/shell.ts';
import { compact, isEmpty, type JsonMap, mapValues } from '../../formats/value.ts';
import { note } from '../../host/diagnostic.ts';
import { usageFailure } from '../../host/failure.ts';
import { tryStat } from '../../host/read.ts';
import type { Context } from '../../inventory/context.ts';
import { isContainer } from '../../launch/packages.ts';
import { findInput, referenceTo } from '../../manifest/inputs.ts';
import { validateManifest } from '../../manifest/parse.ts';
import { writingContext } from '../../pipeline/context.ts';
import { requestsFor } from '../../resolve/requests.ts';
import { type Loaded, loadedFrom } from '../../sources/load.ts';
import { isPackageSource } from '../../sources/pasted.ts';
import { tildeWarnings, typedPath, withTypedPaths } from '../../sources/typed-paths.ts';
import type { Invocation } from '../flags.ts';
import { offerPins } from '../offer-pins.ts';
import { createPackageChooser, pairs, pastedText, readOptions, reviewPaste } from '../options.ts';
import { runPipeline } from '../pipeline.ts';
import { terminalQuestions } from '../questions.ts';
import type { OfferFlags } from './add-offers.ts';

interface AddFlags extends OfferFlags {
  name?: string;
  env?: string[];
  secret?: string[];
  envFile?: string;
  url?: string;
  transport?: string;
  header?: string[];
  clientId?: string;
  callbackPort?: string;
  clientSecret?: boolean;
  web?: boolean;
}

/** `setup` of one server: from the command line, a package, the registry, a link or a paste. */
export async function add(
  invocation: Invocation<AddFlags>,
  first: string | undefined,
  words: string[],
): Promise<number> {
  const { host, flags } = invocation;
  const { value: context, diagnostics } = await writingContext(host, readOptions(invocation));
  const isAlone = first !== undefined && words.length === 0 && flags.url === undefined;
  if (isAlone && (hasOffers(host, first) || tryStat(path.resolve(host.cwd, first))?.isDirectory())) {
    if (flags.name ?? flags.env ?? flags.envFile ?? flags.header)
      throw usageFailure('Server flags do not apply to a skill or a plugin.', 'Answer its inputs with --input.');
    return (await import('./add-offers.ts')).addOffers(invocation, { value: context, diagnostics }, first);
  }
  if (flags.skill ?? flags.plugin)
    throw usageFailure(
      '--skill and --plugin need a repository or a folder.',
      'Use github:OWNER/REPO, git+URL or a path.',
    );
  const [only] = words.length === 1 ? words : [];
  const isNamed = words.length === 0 && first !== undefined && flags.url === undefined && isPackageSource(first);
  const isSource = first === undefined || first === '-' || linkOwner(first) !== undefined || isNamed;
  const source = isSource
    ? (first ?? '-')
    : only && (linkOwner(only) || /^(?:npm:|pypi:|@[^/]+\/)/.test(only))
      ? only
      : undefined;
  const loaded = source
    ? await fromSource(invocation, context, source, flags.name ?? (isSource ? undefined : first))
    : fromFlags(invocation, first as string, words);
  const requests = requestsFor(context, loaded);
  const start = { value: context, diagnostics: [...diagnostics, ...requests.diagnostics] };
  const label = ['add', ...Object.keys(loaded.manifest.mcpServers ?? {})].join(' ');
  const isPaste = source !== undefined && (source === '-' || linkOwner(source) !== undefined);
  const pinned = await offerPins(invocation, isPaste ? await reviewPaste(invocation, requests.value) : requests.value);
  const reviewed =
    flags.install === false ? pinned.map((await import('../../transform/pin.ts')).withoutInstalls) : pinned;
  const operation = setupOperation(context, reviewed, label);
  const forTeam = reviewed.every(({ setup, isGiven }) => isGiven && setup.scope === 'project');
  const team =
    forTeam &&
    (await (
      await import('../../commands/team-add.ts')
    ).addToTeamManifest(context, reviewed, terminalQuestions(invocation)));
  return runPipeline(invocation, start, team ? { ...operation, desired: team } : operation);
}

async function fromSource(
  invocation: Invocation<AddFlags>,
  context: Context,
  source: string,
  name: string | undefined,
): Promise<Loaded> {
  const { host, terminal, flags } = invocation;
  const { env, envFile, url, transport, header } = flags;
  const usage = 'Use: mcprig add NAME -- COMMAND [ARG...]';
  const isPackage = isPackageSource(source) && !linkOwner(source);
  if ((isPackage ? undefined : (env ?? envFile)) ?? url ?? transport ?? header)
    throw usageFailure('Server flags need a server name, and a command or a URL.', usage);
  if (source === '-' && !terminal.interactive && process.stdin.isTTY)
    throw usageFailure('Cannot ask for a snippet: no interactive terminal.', `Pipe the snippet in. Or: ${usage}`);
  const choosing = createPackageChooser(invocation, context);
  const loaded = isPackage
    ? withVariableFlags(
        invocation,
        await (await import('../../sources/registry/load.ts')).loadPackageSource(host, source, choosing),
      )
    : ((await loadManifest(host, source, () => pastedText(invocation), undefined, choosing)) as Loaded);
  return name === undefined ? loaded : withServerName(host, loaded, name);
}

/** A package does not declare the variables it needs, so --env, --secret and --env-file also apply to it. */
function withVariableFlags({ host, flags }: Invocation<AddFlags>, loaded: Loaded): Loaded {
  const { env, secret, envFile } = flags;
  if (!(env ?? secret ?? envFile)) return loaded;
  const { written, style, notices, folder, record } = loaded;
  // If the registry record already declares the secret, --secret only allows reading it from the shell.
  const added = secret?.filter((name) => !findInput(loaded.manifest, name));
  const mcpServers = mapValues(written.mcpServers ?? {}, (server) =>
    compact({
      ...(server as JsonMap),
      env: env ? { ...server.env, ...pairs(env, '--env') } : server.env,
      secrets: added?.length ? added : undefined,
      envFile,
    }),
  );
  const manifest = validateManifest({ ...(written as JsonMap), mcpServers }, () => 'mcprig add');
  return { ...loadedFrom(host, { manifest, style, diagnostics: notices }, folder), record };
}

function fromFlags({ host, flags }: Invocation<AddFlags>, name: string, words: string[]): Loaded {
  const isAddress = words.length === 1 && /^https?:\/\//.test(words[0] as string) && flags.url === undefined;
  const [url, [command, ...args]] = isAddress ? [words[0], []] : [flags.url, words];
  if ((command === undefined) === (url === undefined)) {
    const form = /^https?:/.test(name)
      ? 'mcprig add NAME URL; or, for a repository: mcprig add git+URL'
      : /^[\w.-]+\/[\w.-]+$/.test(name)
        ? `mcprig add github:${name}`
        : 'mcprig add NAME -- COMMAND [ARG...]';
    throw usageFailure('A server needs a name, and either a command or a URL.', `Use: ${form}`);
  }
  const [secrets, env] = [flags.secret, pairs(flags.env, '--env')];
  const login = compact({ clientId: flags.clientId, callbackPort: flags.callbackPort && Number(flags.callbackPort) });
  const server = compact({
    command,
    args: command === undefined ? undefined : withTypedPaths(host, command, args),
    env: env && mapValues(env, (value) => (isContainer(command) ? value : typedPath(host, value))),
    secrets: url ? undefined : secrets,
    envFile: flags.envFile,
    url,
    type: flags.transport,
    headers: pairs(flags.header, '--header', /^([^=:]+)(?:=|: *)(.*)$/s),
    login: isEmpty(login) ? undefined : login,
  });
  // --input declares an input that the server refers to. So does --secret for a remote server, which has no `env`.
  const answered = Object.keys(pairs(flags.input, '--input') ?? {}).filter((key) =>
    JSON.stringify(server).includes(referenceTo(key)),
  );
  const secret = (url && flags.secret?.filter((key) => JSON.stringify(server).includes(`${key}}`))) || [];
  const inputs = Object.fromEntries([
    ...answered.map((key) => [key, {}]),
    ...secret.map((key) => [key, { secret: true }]),
  ]);
  const unused = url ? flags.secret?.find((key) => !secret.includes(key)) : undefined;
  if (unused)
    throw usageFailure(
      `The secret ${unused} is not used in the URL or the headers.`,
      `Refer to it there as \${${unused}}.`,
    );
  const manifest = validateManifest(
    { ...(!isEmpty(inputs) && { inputs }), mcpServers: { [name]: server } },
    () => 'mcprig add',
  );
  const dropped = [flags.clientSecret && '--client-secret', flags.web && '--web'].filter(Boolean);
  const diagnostics = dropped.map((flag) =>
    note(
      'warn',
      'setting-dropped',
      flag === '--web'
        ? `${flag} is ignored; set this option in the client itself.`
        : `To give the client's secret, run: mcprig login ${quotePosix(name)} --client-secret`,
    ),
  );
  return loadedFrom(
    host,
    {
      manifest,
      style: 'words',
      diagnostics: [...diagnostics, ...tildeWarnings(name, [...args, ...Object.values(env ?? {})])],
    },
    host.cwd,
  );
}
