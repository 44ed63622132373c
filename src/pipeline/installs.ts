import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import type { Json } from '../formats/value.ts';
import { groupBy, uniqueBy } from '../formats/value.ts';
import type { Diagnostic, Job } from '../host/diagnostic.ts';
import { note, toDiagnostic } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Install } from '../inventory/installs.ts';
import { findInstallFault, installIn, installLabel } from '../inventory/installs.ts';
import { installsRoot } from '../launch/installed.ts';
import { dataInInstall } from '../launch/package-data.ts';
import { packageTools } from '../launch/package-tools.ts';
import type { Plan } from '../plan/plan.ts';
import type { Step } from '../store/step.ts';
import { writes } from '../store/step.ts';
import type { Prepared } from './prepare.ts';
import { recollectClaims } from './prepare.ts';

// The installs that a plan's entries need.

/** One install that is missing or broken, and the steps whose entries start it. */
export interface NeededInstall extends Install {
  steps: Step[];
}

export function neededInstalls(context: Context, { steps }: Plan): NeededInstall[] {
  const own = steps.flatMap((step) => {
    const install = step.action === 'edited' ? undefined : installInStep(step, step.after);
    return install?.root === installsRoot(context.host) && findInstallFault(context, install)
      ? [{ install, step }]
      : [];
  });
  return [...groupBy(own, ({ install }) => install.folder).values()].map((same) => ({
    ...(same[0]?.install as Install),
    steps: same.map(({ step }) => step),
  }));
}

function installInStep({ kind, clients: [id] }: Step, value: Json | undefined): Install | undefined {
  const mayHaveOne = kind === 'server' && id && value && JSON.stringify(value).includes('installs');
  return mayHaveOne ? installIn(readEntry(clientById(id).dialect, value)) : undefined;
}

export function installPreview(context: Context, plan: Plan): string[] {
  return neededInstalls(context, plan).map(
    (install) =>
      `# installs ${installLabel(install)} with your ${packageTools[install.line.type]}, which may run the package's install scripts`,
  );
}

/** The outcome of one install. */
export interface InstallResult {
  folder: string;
  failure?: Diagnostic;
}

export function installJobs(context: Context, plan: Plan): Job<InstallResult[]>[] {
  return neededInstalls(context, plan).map((install) => ({
    title: installLabel(install),
    async run(onProgress = () => {}) {
      const { folder } = install;
      try {
        await (await import('../apply/install.ts')).installPackage(context.host, install, onProgress);
        return { value: [{ folder }], diagnostics: [note('info', 'installed', `Installed ${installLabel(install)}.`)] };
      } catch (error) {
        return { value: [{ folder, failure: toDiagnostic(error) }], diagnostics: [] };
      }
    },
  }));
}

/**
 * After a failed install, a setup's new entries fall back to npx or uvx. An entry that starts an older install is
 * handled by `installErrors`.
 */
export async function withoutFailedInstalls(
  context: Context,
  prepared: Prepared,
  results: InstallResult[],
): Promise<Prepared> {
  return recollectClaims(context, {
    ...prepared,
    failedInstalls: results.flatMap(({ folder, failure }) => (failure ? [folder] : [])),
  });
}

/** An error for each entry that still needs a failed install, and a warning for one that no entry needs any more. */
export function installErrors(context: Context, plan: Plan, results: InstallResult[]): Diagnostic[] {
  const needed = neededInstalls(context, plan);
  return results.flatMap(({ folder, failure }): Diagnostic[] => {
    const steps = needed.find((each) => each.folder === folder)?.steps ?? [];
    if (!failure) return [];
    if (steps.length === 0)
      return [
        note(
          'warn',
          failure.code,
          `${failure.message.split('\n')[0]} It uses npx or uvx instead. To try again, run: mcprig update --pin`,
        ),
      ];
    return steps.flatMap(({ probe, receipt, clients }) =>
      clients.map((client) => ({
        ...failure,
        subject: { client, setup: probe?.change ?? receipt?.after?.owners.at(-1)?.setup },
      })),
    );
  });
}

/** Prunes unused installs after a run that made an install, or changed an entry that used one. */
export async function tidyInstalls(context: Context, { steps }: Plan, results: InstallResult[]): Promise<Diagnostic[]> {
  const left = steps.filter(writes).flatMap((step) => installInStep(step, step.before) ?? []);
  const handled = [...results, ...left].map(({ folder }) => folder);
  if (handled.length > 0) await (await import('../apply/prune-installs.ts')).pruneInstalls(context, handled);
  const started = steps.flatMap((step) => installInStep(step, step.after)?.folder ?? []);
  return uniqueBy(left, ({ folder }) => folder).flatMap((install) => {
    const [file] = started.includes(install.folder) ? [] : dataInInstall(install.folder);
    return file
      ? [
          note(
            'warn',
            'data-in-package',
            `${installLabel(install)} has kept data inside its install, such as ${tilde(context.host, file)}. That folder stays, but no other version reads it.`,
          ),
        ]
      : [];
  });
}
