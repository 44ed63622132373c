import { slug } from '../../formats/ids.ts';
import { isEmpty, type Json, type JsonMap } from '../../formats/value.ts';
import { note } from '../../host/diagnostic.ts';
import { attempt, Failure, usageFailure } from '../../host/failure.ts';
import type { Host } from '../../host/host.ts';
import type { Package } from '../../launch/packages.ts';
import { isPinned, packageIn, parsePackage, runnerWords } from '../../launch/packages.ts';
import { resolveLauncher } from '../../launch/resolve.ts';
import { validateManifest } from '../../manifest/parse.ts';
import type { Server } from '../../manifest/schema.ts';
import { type Loaded, loadedFrom } from '../load.ts';
import { derivedName } from '../pasted.ts';
import { fetchCurrentRecord, fetchRecord } from './client.ts';
import { newestVersion } from './packages.ts';
import { plainText, type ServerRecord } from './record.ts';
import { listWays, type Way } from './ways.ts';

/** How to choose among the ways to run a record's server. */
export interface WayChooser {
  /** The id of a way, from `--use` or from the previous setup of this record. */
  use?: (record: string) => string | undefined;
  ask?: (question: string, choices: string[]) => Promise<number>;
}

export async function loadPackageSource(host: Host, word: string, choosing: WayChooser): Promise<Loaded> {
  const [, type = word.startsWith('@') ? 'npm' : undefined, rest = ''] = /^(?:(npm|pypi):)?(.*)$/s.exec(word) ?? [];
  if (!type) {
    const [record = '', version = 'latest'] = word.split(/@(.*)/s);
    return loadRecord(
      host,
      await (version === 'latest' ? fetchCurrentRecord(host, record) : fetchRecord(host, record, version)),
      choosing,
    );
  }
  const wanted = parsePackage(type as Package['type'], rest);
  if (!wanted) throw usageFailure(`"${rest}" is not the name of a package.`, `Use: mcprig add ${type}:NAME[@VERSION]`);
  const [command, ...args] = runnerWords({
    ...wanted,
    version: isPinned(wanted) ? wanted.version : await newestVersion(host, wanted),
  });
  const name = derivedName({ command: 'npx', args: [wanted.name.replace(/\[.*/, '')] });
  return loadedFrom(
    host,
    { manifest: { mcpServers: { [name]: { command, args } } }, style: 'words', diagnostics: [] },
    host.cwd,
  );
}

/** A record as an ordinary manifest, for one way to run it that works on this machine. */
export async function loadRecord(host: Host, record: ServerRecord, { use, ask }: WayChooser): Promise<Loaded> {
  const title = plainText(`${record.name} ${record.version}`);
  const because = record.statusMessage ? ` It says: ${plainText(record.statusMessage)}` : '';
  if (record.status === 'deleted')
    throw new Failure(
      'withdrawn',
      `${title} has been deleted from the registry.${because}`,
      'Do not install it. To look for another, run: mcprig search TEXT',
    );
  const name = localName(record.name);
  const all = listWays(record, name);
  const possible = all.filter(({ refusal }) => !refusal);
  const wanted = use?.(record.name);
  const named = all.filter(({ id }) => id === wanted);
  if (possible.length === 0 || named[0]?.refusal) {
    const reasons = (named.length > 0 ? named : all)
      .slice(0, 4)
      .map(({ description, refusal }) => `\n  ${description}: ${refusal}`);
    throw new Failure(
      'unsupported',
      `${title} cannot be set up${all.length > 0 ? ':' : ': its record has neither a package nor a remote address.'}${reasons.join('')}`,
      "See the server's own README.",
    );
  }
  if (wanted && named.length === 0)
    throw usageFailure(
      `${title} cannot be run as "${wanted}".`,
      `Add it with one of: ${possible.map(({ id }) => `--use ${id}`).join(', ')}.`,
    );

  const hasRunner = ({ server: { command } }: Way): boolean =>
    !command || attempt(() => resolveLauncher(host, [command].flat(), { folder: host.home })) !== undefined;
  const working = possible.filter(hasRunner);
  const asked =
    !wanted && working.length > 1
      ? await ask?.(
          `How should ${plainText(record.name)} run?`,
          working.map(({ description }) => description),
        )
      : 0;
  const way = (named[0] ?? working[asked ?? 0] ?? possible[0]) as Way;
  const others = possible
    .filter((each) => each !== way)
    .map((each) => `--use ${each.id}${hasRunner(each) ? '' : ` (needs ${each.server.command})`}`);
  const diagnostics = [
    note(
      'info',
      'recognised',
      `${title} runs as ${way.description}.${others.length > 0 ? ` Other ways: ${others.join(', ')}.` : ''}`,
    ),
    ...(record.status === 'deprecated' ? [note('warn', 'deprecated', `${title} is deprecated.${because}`)] : []),
    ...way.notes.map((message) => note('warn', 'ambiguous', `${name}: ${message}`)),
  ];
  const inputs = isEmpty(way.inputs as Json) ? {} : { inputs: way.inputs };
  const manifest = validateManifest(
    { ...inputs, mcpServers: { [name]: await pinned(host, way.server) } } as JsonMap,
    () => title,
  );
  return {
    ...loadedFrom(host, { manifest, style: 'manifest', diagnostics }, host.cwd),
    record: { name: record.name, version: record.version, way: way.id },
  };
}

/** A record may say `latest`, which would let the server change under the user. */
async function pinned(host: Host, server: Server): Promise<Server> {
  const { found, word } = packageIn([server.command ?? [], server.args ?? []].flat()) ?? {};
  if (!found || isPinned(found)) return server;
  const version = await newestVersion(host, found);
  return { ...server, args: server.args?.map((arg) => (arg === word ? word.replace(/[^@=]+$/, version) : arg)) };
}

/** `notes` for `io.github.acme/notes`, and `acme` for `com.acme/mcp`. */
function localName(name: string): string {
  const [namespace = '', own = namespace] = name.split('/');
  const publisher = namespace.split('.').findLast((label) => !/^(?:mcp|api|www)$/.test(label)) ?? own;
  return slug(/^(?:mcp|server|mcp[-_]server|remote|api)$/i.test(own) ? publisher : own) || 'server';
}
