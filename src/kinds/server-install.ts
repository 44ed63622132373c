import type { ServerSpec } from '../clients/spec.ts';
import type { Context } from '../inventory/context.ts';
import type { Install } from '../inventory/installs.ts';
import { findInstallFault, findProcessInstall, mayInstall, withInstall } from '../inventory/installs.ts';
import { may } from '../inventory/permissions.ts';
import type { PolicySubject } from '../inventory/policy.ts';
import { findPolicyFault } from '../inventory/policy.ts';
import type { Encoder } from '../launch/encode.ts';
import { decodeLaunch, encodeLaunch } from '../launch/encode.ts';
import { installFolder, readPinnedLine } from '../launch/installed.ts';
import { dataInRunnerCache } from '../launch/package-data.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import type { Setup } from '../store/state.ts';

interface Candidate {
  setup: Setup;
  server: ResolvedServer;
  /** The entry as it would start through the package runner, such as npx. */
  governed: PolicySubject & { spec: ServerSpec };
  /** The entry as it is now, and whether mcprig wrote it. */
  existing: ServerSpec | undefined;
  isWritten: boolean;
  /** The folders of the installs that have failed in this run. */
  failed: string[];
}

/** The entry that starts the pinned package from a local install. Undefined if it should keep using the runner. */
export function installedSpec(context: Context, encoder: Encoder, candidate: Candidate): ServerSpec | undefined {
  const { setup, server, governed, existing, isWritten, failed } = candidate;
  const { install: isAsked } = context.options;
  const { spec } = governed;
  if (
    spec.launch.transport !== 'stdio' ||
    setup.scope === 'project' ||
    server.server.install === false ||
    isAsked === false
  )
    return undefined;
  const process = withInstall(context, decodeLaunch(spec.launch), server.secretNames, setup.project);
  if (!process || findPolicyFault(context, governed)) return undefined;

  const found = existing?.launch.transport === 'stdio' ? decodeLaunch(existing.launch) : undefined;
  const [current, wanted] = [found && findProcessInstall(found), findProcessInstall(process) as Install];
  const isRefreshed = may(context, 'refresh');
  const works = current?.folder === wanted.folder && !findInstallFault(context, current);
  // A runner command for the same version is equivalent, so only `update --pin` and `--force` replace it.
  const line = found && !current && isWritten ? readPinnedLine(found.argv) : undefined;
  const isSettled = line && installFolder(wanted.root, line) === wanted.folder && !isAsked && !isRefreshed;
  if (found && !current && dataInRunnerCache(context.host, wanted.line).length > 0) return undefined;
  if (!works && (!mayInstall(context) || isSettled || (!current && failed.includes(wanted.folder)))) return undefined;

  const kept = works && !isRefreshed && { installed: found?.installed, path: found?.path };
  const installed = { ...spec, launch: encodeLaunch(context.host, { ...process, ...kept }, encoder) };
  return findPolicyFault(context, { ...governed, spec: installed }) ? undefined : installed;
}
