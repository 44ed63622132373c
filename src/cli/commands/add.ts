import { writingContext } from '../../api/operation.ts';
import { setupOperation } from '../../api/setup.ts';
import { compact } from '../../formats/value.ts';
import { usageFailure } from '../../host/failure.ts';
import { validateManifest } from '../../manifest/parse.ts';
import { requestsFor } from '../../resolve/requests.ts';
import { loadedFrom } from '../../sources/load.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

interface AddFlags {
  env?: string[];
  secret?: string[];
  envFile?: string;
  url?: string;
  transport?: string;
  header?: string[];
}

/** `setup` of a manifest with one server. */
export async function add(
  invocation: Invocation<AddFlags>,
  name: string,
  [command, ...args]: string[],
): Promise<number> {
  const { host, flags } = invocation;
  if ((command === undefined) === (flags.url === undefined)) {
    throw usageFailure('A server needs either a command or --url.', 'Use: mcprig add NAME -- COMMAND [ARG...]');
  }
  if (flags.secret?.some((key) => key.includes('='))) {
    throw usageFailure(
      '--secret takes a name only, so that no value stands on a command line.',
      'Export the variable, or let mcprig ask for it.',
    );
  }
  const server = compact({
    command,
    args: command === undefined ? undefined : args,
    env: pairs(flags.env, '--env', /^([^=]+)=(.*)$/s),
    secrets: flags.secret,
    envFile: flags.envFile,
    url: flags.url,
    type: flags.transport,
    headers: pairs(flags.header, '--header', /^([^=:]+)(?:=|: *)(.*)$/s),
  });
  const manifest = validateManifest({ mcpServers: { [name]: server } }, () => 'mcprig add');
  const { value: context, diagnostics } = await writingContext(host, optionsOf(invocation));
  const requests = requestsFor(context, loadedFrom(host, manifest, host.cwd));
  const start = { value: context, diagnostics: [...diagnostics, ...requests.diagnostics] };
  return runPipeline(invocation, start, setupOperation(context, requests.value, `add ${name}`));
}

function pairs(given: string[] | undefined, flag: string, shape: RegExp): Record<string, string> | undefined {
  const entries = given?.map((text) => {
    const [, key, value] = shape.exec(text) ?? [];
    if (key === undefined) throw usageFailure(`${flag} takes NAME=VALUE.`, 'See: mcprig add --help');
    return [key, value];
  });
  return entries && Object.fromEntries(entries);
}
