import { isMap, type Json, valueAt } from '../../formats/value.ts';
import { highestVersion, isPreRelease } from '../../formats/versions.ts';
import { download } from '../../host/download.ts';
import { attempt, Failure, usageFailure } from '../../host/failure.ts';
import { type Host, variable } from '../../host/host.ts';
import { isPrivateChannel } from '../../host/network.ts';
import { MiB } from '../../host/read.ts';
import { redact } from '../../secrets/redact.ts';
import { plainText, readRecord, type ServerRecord } from './record.ts';

const OFFICIAL = 'https://registry.modelcontextprotocol.io';

/** The latest records whose name has this text, in the order of their names. */
export async function listRecords(
  host: Host,
  search: string,
  pages: number,
): Promise<{ records: ServerRecord[]; hasMore: boolean }> {
  const records: ServerRecord[] = [];
  let cursor: string | undefined;
  for (let page = 0; page === 0 || (cursor && page < pages); page++) {
    const query = new URLSearchParams({ search, version: 'latest', limit: '100', ...(cursor && { cursor }) });
    const answer = await get(host, `servers?${query}`);
    const next = valueAt(answer, ['metadata', 'nextCursor']);
    records.push(...readRecords(host, answer));
    cursor = typeof next === 'string' && next !== cursor ? next : undefined;
  }
  return { records, hasMore: Boolean(cursor) };
}

function readRecords(host: Host, answer: Json | undefined): ServerRecord[] {
  const servers = valueAt(answer, ['servers']) ?? [];
  if (!isMap(answer) || !('servers' in answer) || !Array.isArray(servers)) throw notARegistry(host);
  return servers.map(readRecord).filter((each) => typeof each !== 'string');
}

/** Fetches the latest record. If it is deleted or an unwanted pre-release, falls back to the newest that is neither. */
export async function fetchCurrentRecord(host: Host, name: string, takesPreRelease = false): Promise<ServerRecord> {
  const isFit = ({ status, version }: ServerRecord): boolean =>
    status !== 'deleted' && (takesPreRelease || !isPreRelease(version));
  const latest = await fetchRecord(host, name, 'latest');
  if (isFit(latest)) return latest;
  const answer = await get(host, `servers/${encodeURIComponent(name)}/versions`);
  const fit = (answer === undefined ? [] : readRecords(host, answer)).filter(
    (each) => each.name === latest.name && isFit(each),
  );
  const highest = highestVersion(fit.map(({ version }) => version));
  return fit.find(({ version }) => version === highest) ?? latest;
}

export async function fetchRecord(host: Host, name: string, version: string): Promise<ServerRecord> {
  // Includes deleted records, so that the user can be told about a deletion.
  const answer = await get(
    host,
    `servers/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}?include_deleted=true`,
  );
  if (answer === undefined) {
    const which = version === 'latest' ? 'server' : `version ${version} of`;
    throw new Failure(
      'unknown-server',
      `The registry has no ${which} ${name}.`,
      `To look for it, run: mcprig search ${name.split('/')[1]}`,
    );
  }
  const record = readRecord(answer);
  if (typeof record !== 'string' && record.name.toLowerCase() === name.toLowerCase()) return record;
  const cause = typeof record === 'string' ? record : 'it describes another server';
  throw new Failure(
    'invalid-manifest',
    `The registry's record of ${name} cannot be used: ${cause}.`,
    "Paste the block from the server's README into: mcprig add",
  );
}

function registryUrl(host: Host): string {
  const base = (variable(host, 'MCPRIG_REGISTRY_URL') ?? OFFICIAL).trim().replace(/\/*(?:\/v0(?:\.1)?)?\/*$/, '');
  if (URL.canParse(base) && isPrivateChannel(base)) return base;
  throw usageFailure(
    'MCPRIG_REGISTRY_URL must be an https address, since the registry decides which programs are run.',
    'Correct it, or unset it.',
  );
}

/** Fetches a registry route as JSON. Undefined on HTTP 404. */
async function get(host: Host, route: string): Promise<Json | undefined> {
  const what = `The registry at ${redact(registryUrl(host))}`;
  const { status, bytes } = await download(host, `${registryUrl(host)}/v0.1/${route}`, {
    what,
    limit: 16 * MiB,
    seconds: 20,
  });
  const answer = attempt(() => JSON.parse(bytes.toString()) as Json);
  if (status === 404) return undefined;
  if (status === 200 && answer === undefined) throw notARegistry(host);
  if (status === 200) return answer;
  const detail = plainText(String(valueAt(answer, ['detail']) ?? valueAt(answer, ['error']) ?? '')).slice(0, 200);
  const fix = status === 422 ? 'Search for at least three letters.' : 'Try again later.';
  throw new Failure('download-failed', `${what} answered with HTTP ${status}${detail && `: ${detail}`}.`, fix);
}

function notARegistry(host: Host): Failure {
  return new Failure(
    'download-failed',
    `${redact(registryUrl(host))} did not answer as a registry does.`,
    'Check MCPRIG_REGISTRY_URL, and whether your network wants a login first.',
  );
}
