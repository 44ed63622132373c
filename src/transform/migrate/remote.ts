// Optional repairs for remote servers. An entry that a setup owns follows its manifest instead.

import { parseArgs } from 'node:util';
import { expansions, readText } from '../../clients/expansion.ts';
import { readEntry } from '../../clients/read-entry.ts';
import { fillReferences, mark } from '../../clients/references.ts';
import { guessTransport, type StdioLaunch } from '../../clients/spec.ts';
import { programName } from '../../formats/shell.ts';
import { note } from '../../host/diagnostic.ts';
import { attempt } from '../../host/failure.ts';
import type { Context } from '../../inventory/context.ts';
import type { Entry } from '../../inventory/scan.ts';
import { plainSecrets } from '../../inventory/secret-faults.ts';
import { launchIn } from '../../kinds/server-entry.ts';
import type { BridgeSpec } from '../../launch/bridge-arguments.ts';
import { decodeLaunch } from '../../launch/encode.ts';
import { readDelivery } from '../../launch/remote.ts';
import type { ProcessSpec } from '../../launch/wrapper.ts';
import { rerouteEntry } from '../entry.ts';
import type { Repair } from './repair.ts';

/** Replaces mcp-remote with the bridge, if mcprig recognises all of its options and variables. */
export function replaceProxy(context: Context, entry: Entry, base: Repair): Repair {
  const launch = launchIn(entry, base.value);
  const wanted = launch && !entry.receipt ? proxiedServer(decodeLaunch(launch), launch) : undefined;
  const next = wanted && rerouteEntry(context, { ...entry, value: base.value }, wanted, { via: 'bridge' });
  if (typeof next !== 'object') return base;
  const message =
    "mcp-remote can be replaced by mcprig's bridge, which needs no Node and has one login for all clients.";
  return {
    ...base,
    issues: [...base.issues, note('info', 'third-party-bridge', message)],
    value: next.value,
    secrets: [...base.secrets, ...next.secrets],
  };
}

/** Moves a key in a header or the URL to a private file. */
export function moveRemoteKeys(context: Context, entry: Entry, base: Repair): Repair {
  const delivery = entry.receipt ? undefined : readDelivery(readEntry(entry.at.dialect, base.value));
  const exposed = delivery && base.value === entry.value ? plainSecrets(entry) : [];
  const via = delivery?.via === 'bridge' ? 'bridge' : undefined;
  const next = delivery && exposed.length > 0 ? rerouteEntry(context, entry, delivery, { via }) : undefined;
  if (typeof next !== 'object') return base;
  const issue = note(
    'info',
    'plain-secret',
    `The key in ${exposed.join(' and ')} can move from plain text to a private file.`,
  );
  return { ...base, issues: [...base.issues, issue], value: next.value, secrets: [...base.secrets, ...next.secrets] };
}

function proxiedServer(
  { argv, env, secrets, envFile, fill }: ProcessSpec,
  launch: StdioLaunch,
): BridgeSpec | undefined {
  const at = argv.findIndex((word) => /^mcp-remote(?:@|$)/.test(programName(word)));
  const flag = { type: 'boolean' } as const;
  const options = {
    header: { type: 'string', multiple: true },
    transport: { type: 'string' },
    'allow-http': flag,
    debug: flag,
    silent: flag,
    'enable-proxy': flag,
  } as const;
  const parsed =
    at === -1 || envFile || fill
      ? undefined
      : attempt(() => parseArgs({ args: argv.slice(at + 1), options, allowPositionals: true }));
  const [url = '', port] = parsed?.positionals ?? [];
  if (!parsed || !/^https?:\/\//.test(url)) return undefined;
  // mcp-remote fills in headers from its environment, where the entry's variables override the client's.
  const used = new Set<string>();
  // A client that does not support `${NAME}` passes it on unchanged.
  const passedOn = (text: string): string =>
    fillReferences(text, (each) => (each.kind === 'native' ? each.name : mark(each)));
  const filled = (text: string): string =>
    fillReferences(readText(expansions.braces, passedOn(text)), (each) => {
      used.add(each.name);
      return env[each.name] ?? mark(each);
    });
  const headers = (parsed.values.header ?? []).map((text) =>
    filled(text)
      .split(/: *(.*)/s)
      .slice(0, 2),
  );
  // Any other variable, such as a proxy's, would be lost.
  const isKnown = Object.keys(launch.env).every(
    (key) => used.has(key) || /^(?:PATH|MCPRIG_CONFIG_DIR|MCP_REMOTE_CONFIG_DIR)$/.test(key),
  );
  if (!isKnown || headers.some((pair) => pair.length < 2)) return undefined;
  const { transport: asked } = parsed.values;
  return {
    remote: {
      transport: asked ? (asked.startsWith('sse') ? 'sse' : 'http') : guessTransport(url),
      url,
      headers: Object.fromEntries(headers),
    },
    secrets,
    login: Number(port) > 0 ? { callbackPort: Number(port) } : undefined,
    allowHttp: parsed.values['allow-http'],
  };
}
