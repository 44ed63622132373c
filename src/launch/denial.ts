import { claudeCode } from '../clients/claude.ts';
import { pathContext } from '../clients/paths.ts';
import type { Candidate, ManagedPolicy } from '../clients/policy.ts';
import { programName } from '../formats/shell.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { tilde, variable } from '../host/host.ts';
import { openDisk } from './disk.ts';

/**
 * Refuses to start what Claude Code's policy denies. Its rules see only mcprig's own command line, so an entry that
 * was written before a rule would get past it. No other client has rules that a wrapper could hide a server from.
 */
export function refuseDenied(host: Host, server: Candidate): void {
  const project = variable(host, 'CLAUDE_PROJECT_DIR') ?? host.cwd;
  const policy = claudeCode.policy?.(pathContext(host, openDisk(), project));
  const file =
    policy?.findDenial(server, true) ?? (server.url && server.name ? findUrlOmission(policy, server) : undefined);
  if (file)
    throw new Failure(
      'policy-blocked',
      `The policy in ${tilde(host, file)} does not allow this server in Claude Code.`,
      'Ask whoever manages that file.',
    );
}

/** Finds an allowlist that omits a bridged server's URL. An allowlist that lists mcprig itself permits the bridge. */
export function findUrlOmission(policy: ManagedPolicy | undefined, server: Candidate): string | undefined {
  const namesBridge = policy?.programsFor(server.name).some((program) => programName(program) === 'mcprig');
  return namesBridge ? undefined : policy?.findOmission(server);
}
