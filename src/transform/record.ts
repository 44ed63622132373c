import { compact, isEmpty, unique } from '../formats/value.ts';
import { findInput } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { secretsNamedIn } from '../manifest/variables.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { interpret } from '../sources/interpret.ts';
import type { Loaded } from '../sources/load.ts';
import { serverIn } from '../store/setups.ts';

/** Takes the command or URL from a newer registry record, and keeps the user's variables and other settings. */
export function withRecord(request: SetupRequest, name: string, { written, style, record }: Loaded): SetupRequest {
  const { manifest } = request.setup;
  const read = interpret(written, { style, earlier: manifest });
  const [old, fresh] = [manifest, read.manifest].map((each) => serverIn(each, name)) as [Server, Server];
  const isOwn = ([key, text]: [string, string]): boolean =>
    !text.includes('${input:') &&
    !secretsNamedIn(text).some((secret) => findInput(manifest, secret)) &&
    (fresh.env?.[key]?.includes('${') ?? true);
  const own = Object.fromEntries(Object.entries(old.env ?? {}).filter(isOwn));
  const env = { ...fresh.env, ...own };
  const secrets = unique([
    ...(fresh.secrets ?? []).filter((key) => !Object.hasOwn(own, key)),
    ...(old.secrets ?? []).filter((key) => !findInput(manifest, key)),
  ]);
  const { command, args, url, type, headers } = fresh;
  const server = compact({
    ...old,
    command,
    args,
    url,
    type,
    headers,
    env: isEmpty(env) ? undefined : env,
    secrets: secrets.length > 0 ? secrets : undefined,
  });
  const next = { ...manifest, inputs: read.manifest.inputs, mcpServers: { ...manifest.mcpServers, [name]: server } };
  return {
    ...request,
    literals: [...request.literals, ...read.literals],
    setup: { ...request.setup, manifest: next, record },
  };
}
