import { literalPart, referencesIn } from '../clients/references.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { textsOf } from '../clients/spec.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { inputsIn } from '../manifest/inputs.ts';
import { secretsNamedIn } from '../manifest/variables.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import type { Setup } from '../store/state.ts';

/**
 * A team's server with the prompts that its committed entry has, such as VS Code's `${input:token}`, in place of the
 * answers and secrets that they ask for. Each teammate goes on being asked by the client.
 */
export function withPrompts(setup: Setup, resolved: ResolvedServer, existing: ServerSpec | undefined): ResolvedServer {
  const launch = existing?.launch;
  if (setup.scope !== 'project' || !launch || !textsOf(launch).some(isPrompt)) return resolved;
  const { server } = resolved;
  const asks = (template: string | undefined): boolean =>
    template !== undefined && inputsIn(setup.manifest, template).length + secretsNamedIn(template).length > 0;
  const prompts = (found: Record<string, string>, isAsked: (key: string) => boolean): Record<string, string> =>
    Object.fromEntries(Object.entries(found).filter(([key, text]) => isPrompt(text) && isAsked(key)));

  if ('remote' in resolved) {
    if (launch.transport === 'stdio') return resolved;
    const headers = { ...resolved.remote.headers, ...prompts(launch.headers, (key) => asks(server.headers?.[key])) };
    const isSameUrl = isPrompt(launch.url) && asks(server.url) && hasSameText(launch.url, server.url as string);
    const remote = { ...resolved.remote, url: isSameUrl ? launch.url : resolved.remote.url, headers };
    const variables = textsOf(remote)
      .flatMap(referencesIn)
      .filter(({ kind }) => kind === 'env');
    return { ...resolved, remote, secretNames: variables.map(({ name }) => name) };
  }
  if (launch.transport !== 'stdio') return resolved;
  const { process } = resolved;
  const found = decodeLaunch(launch);
  const env = prompts(found.env, (key) => asks(server.env?.[key]) || resolved.secretNames.includes(key));
  const argv = process.argv.map((word, at) => {
    const [template, text = ''] = [server.args?.[at - 1], found.argv[at]];
    return isPrompt(text) && asks(template) && hasSameText(text, template as string) ? text : word;
  });
  const fill = process.fill?.filter((name) => argv.some((word) => word.includes(`{{${name.replace('?', '')}}}`)));
  const unprompted = Object.entries(server.env ?? {}).filter(([key]) => !Object.hasOwn(env, key));
  const needed = [
    ...(server.secrets ?? []).filter((name) => !Object.hasOwn(env, name) && !process.fill?.includes(name)),
    ...unprompted.flatMap(([, text]) => secretsNamedIn(text)),
    ...(fill ?? []),
  ];
  return {
    ...resolved,
    secretNames: needed.length > 0 ? resolved.secretNames : [],
    process: {
      ...process,
      argv,
      env: { ...process.env, ...env },
      fill: fill?.length ? fill : undefined,
      secrets: needed.length > 0 ? process.secrets : [],
    },
  };
}

function isPrompt(text: string): boolean {
  return referencesIn(text).some(({ kind }) => kind === 'input');
}

/** Whether an entry's text and a manifest's are the same around their references. */
function hasSameText(text: string, template: string): boolean {
  return literalPart(text) === template.replaceAll(/\$\{[^}]*\}/g, '');
}
