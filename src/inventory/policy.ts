import type { Client } from '../clients/client.ts';
import type { Candidate } from '../clients/policy.ts';
import { fillReferences, showReference } from '../clients/references.ts';
import type { ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { mapTexts } from '../clients/spec.ts';
import { programName, quotePosix } from '../formats/shell.ts';
import { equal } from '../formats/value.ts';
import type { Code } from '../host/codes.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { exit } from '../host/failure.ts';
import { tilde, variable } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { findUrlOmission } from '../launch/denial.ts';
import { decodeLaunch, encodeLaunch } from '../launch/encode.ts';
import { readDelivery } from '../launch/remote.ts';
import { isPath } from '../launch/resolve.ts';
import { redact } from '../secrets/redact.ts';
import { entryName, pathsIn } from './config-files.ts';
import type { Context } from './context.ts';
import { fault } from './launcher-faults.ts';
import type { Entry } from './scan.ts';

/** An entry, as it is or as it would be written. */
export type PolicySubject = Pick<Entry, 'client' | 'name' | 'spec' | 'project'>;

const loadClientPolicy = memoize(
  (context: Context, client: Client, project: string | undefined) => client.policy?.(pathsIn(context, project)),
  ({ id }, project) => `${id} ${project}`,
);

/** Finds a policy that blocks this entry, or that would if a wrapper or the bridge did not hide the real server. */
export function findPolicyFault(context: Context, entry: PolicySubject): Diagnostic | undefined {
  const { host } = context;
  const { client, spec, project } = entry;
  const policy = client.policy && loadClientPolicy(context, client, project);
  if (!policy || !spec) return undefined;
  const name = entryName(client, entry.name);
  const fill = (text: string): string =>
    fillReferences(
      text,
      (each) => (each.kind === 'env' ? (variable(host, each.name) ?? each.fallback) : undefined) ?? showReference(each),
    );
  const launch = mapTexts(spec.launch, fill);
  const remote = readDelivery(spec)?.remote;
  const seen: Candidate =
    launch.transport === 'stdio' ? { name, argv: [launch.command, ...launch.args] } : { name, url: launch.url };
  const real: Candidate = remote
    ? { name, url: fill(remote.url) }
    : { name, argv: decodeLaunch(launch as StdioLaunch).argv };
  const ask = 'Ask whoever manages that file.';
  const say = (code: Code, file: string, verdict: string, fix = ask): Diagnostic =>
    fault('error', code, `the policy in ${tilde(host, file)} ${verdict}.`, fix);

  const denial = policy.findDenial(seen);
  if (denial) return say('policy-blocked', denial, 'blocks it');
  const omission = policy.findOmission(seen);
  const hidden = policy.findDenial(real, true) ?? (remote && seen.argv && findUrlOmission(policy, real));
  if (omission && !hidden && !equal(seen, real) && !policy.findOmission(withProgramName(real)))
    return say(
      'policy-blocked',
      omission,
      `allows it, but not through mcprig's ${remote ? 'bridge' : 'wrapper'}`,
      remote
        ? 'Add it with --via native.'
        : `The wrapper is needed for a stored secret, an env file or a working folder. Remove those, or ask whoever manages that file to allow: ${redact(seen.argv?.map(quotePosix).join(' ') ?? '')}`,
    );
  if (omission)
    return say(
      'policy-blocked',
      omission,
      'does not allow it',
      findAllowedForm(context, entry)
        ? 'To rewrite the command in the form that the policy allows, run: mcprig doctor --fix'
        : ask,
    );
  return hidden
    ? say(
        'policy-bypassed',
        hidden,
        'forbids the server that it starts',
        `${ask} Or take it out: mcprig remove ${quotePosix(entry.name)} --client ${client.id}`,
      )
    : undefined;
}

/** Like `findPolicyFault`, but the current project's allow and deny lists also apply to a user-scope entry. */
export function findPolicyFaultHere(context: Context, entry: PolicySubject): Diagnostic | undefined {
  return findPolicyFault(context, { ...entry, project: entry.project ?? context.project });
}

/** The entry with the tools that its client's managed settings deny. */
export function withManagedFilters(context: Context, entry: Entry): Entry {
  const { client, name, spec } = entry;
  const at = pathsIn(context);
  const denied = (client.deny?.managed?.(at) ?? []).flatMap(
    (file) => client.deny?.read((keys) => at.peek(file, keys as string[]), entryName(client, name)) ?? [],
  );
  return spec && denied.length > 0
    ? { ...entry, spec: { ...spec, denyTools: [...(spec.denyTools ?? []), ...denied] } }
    : entry;
}

function withProgramName(server: Candidate): Candidate {
  const [program = '', ...args] = server.argv ?? [];
  return server.argv ? { name: server.name, argv: [programName(program), ...args] } : server;
}

/** Rewrites the entry's program to the form in the allowlist, if that alone gets the entry allowed. */
export function findAllowedForm(
  context: Context,
  { client, name, spec, project }: PolicySubject,
): ServerSpec | undefined {
  const policy = client.policy && loadClientPolicy(context, client, project);
  if (!policy || spec?.launch.transport !== 'stdio' || readDelivery(spec)) return undefined;
  const process = decodeLaunch(spec.launch);
  const [program = '', ...args] = process.argv;
  const own = entryName(client, name);
  if (!policy.findOmission({ name: own, argv: [spec.launch.command, ...spec.launch.args] })) return undefined;
  const spellings = policy
    .programsFor(own)
    .filter((each) => programName(each) === programName(program) && (!isPath(each) || context.exists(each)));
  const encoder = { dialect: client.dialect, portable: false, self: { command: 'mcprig', args: [], path: [] } };
  // A client that finds the program on its own PATH finds its interpreter there too.
  const launch = spellings
    .map((each) =>
      encodeLaunch(context.host, { ...process, argv: [each, ...args], path: undefined, installed: undefined }, encoder),
    )
    .find(({ command, args: words }) => !policy.findOmission({ name: own, argv: [command, ...words] }));
  return launch && { ...spec, launch };
}

/** Whether an allowlist names this entry's program just as the entry does. */
export function isSpelledByPolicy(context: Context, { client, name, spec, project }: PolicySubject): boolean {
  const policy = client.policy && loadClientPolicy(context, client, project);
  return (
    spec?.launch.transport === 'stdio' &&
    (policy?.programsFor(entryName(client, name)).includes(spec.launch.command) ?? false)
  );
}

/** The error for writing an entry that a policy forbids. */
export function refuseByPolicy(context: Context, entry: PolicySubject, setup: string): Diagnostic | undefined {
  const found = findPolicyFault(context, entry);
  const fix = found?.code === 'policy-bypassed' ? 'Ask whoever manages that file.' : found?.fix;
  return (
    found && {
      ...found,
      code: 'policy-blocked',
      message: `${entry.name}: ${found.message}`,
      fix,
      subject: { setup, client: entry.client.id },
      exitCode: exit.failed,
    }
  );
}
