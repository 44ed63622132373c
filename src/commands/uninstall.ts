import { readEntry } from '../clients/read-entry.ts';
import { pathLineClaims, uninstallation } from '../distribute/uninstall.ts';
import { quotePosix } from '../formats/shell.ts';
import { unique } from '../formats/value.ts';
import { note } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { type Entry, scan } from '../inventory/scan.ts';
import type { Effect, Operation } from '../pipeline/operation.ts';
import { planRun } from '../pipeline/plan.ts';
import type { Plan } from '../plan/plan.ts';
import { isWhole } from '../plan/removal.ts';
import { machineFilePath } from '../sources/machine-file.ts';
import { makeReceiptKey } from '../store/state.ts';
import { needsMcprig } from '../transform/eject.ts';
import { removeOperation, withRemovalScripts } from './remove.ts';

/** `remove --all` and the PATH line; then, if nothing was left registered, mcprig's own files. */
export async function uninstallOperation(context: Context, purge: boolean): Promise<Operation> {
  const { host } = context;
  const own = uninstallation(host, purge);
  const pathLines = await pathLineClaims(context);
  const operation = await removeOperation(context, 'all', 'self uninstall', pathLines.value);
  const stays = note(
    'warn',
    'still-registered',
    'mcprig itself stays, since some of what it set up is still registered.',
  );
  const deletion: Effect = {
    stage: 'after-commit',
    preview: [
      ...own.paths.map((each) => `# then deletes ${tilde(host, each)}`),
      ...(await findDependentEntries(context, await planRun(context, { operation, prepared: [] }, []), purge)),
      ...(context.exists(machineFilePath(host)) && !purge
        ? [`# keeps ${tilde(host, machineFilePath(host))}, from which \`mcprig setup\` rebuilds everything`]
        : []),
      '# this cannot be undone',
    ],
    perform: async ({ plan, diagnostics }) =>
      isWhole(plan, diagnostics) ? own.perform() : { value: undefined, diagnostics: [stays] },
  };
  return withRemovalScripts(context, { ...operation, effects: [deletion], notes: pathLines.diagnostics });
}

/**
 * Finds entries that still need mcprig after `remove --all`. A hand-made one may be the only
 * reference to a secret that was moved to a private file.
 */
async function findDependentEntries(context: Context, { steps }: Plan, purge: boolean): Promise<string[]> {
  const byKey = new Map(
    steps.filter(({ kind }) => kind === 'server').map((step) => [makeReceiptKey(context, step), step]),
  );
  const afterwards = (await scan(context)).entries.flatMap((entry): Entry[] => {
    const step = byKey.get(entry.key);
    if (!step) return [entry];
    // A hand edit stops the uninstall by itself.
    if (step.action === 'edited' || (step.after === undefined && !(entry.parked && entry.receipt?.adopted))) return [];
    return [{ ...entry, spec: readEntry(entry.at.dialect, step.after ?? entry.value) }];
  });
  const staying = afterwards.filter(needsMcprig);
  const label = ({ name, client }: Entry): string => `"${name}" in ${client.name}`;
  const own = staying.filter(({ scope }) => scope !== 'project');
  if (own.length > 0 && !may(context, 'abandon')) {
    const servers = unique(own.map(({ name }) => name));
    const failure = new Failure(
      'still-registered',
      `These entries of your own start through mcprig, and would stop working: ${own.map(label).join(', ')}.`,
      `Nothing was changed. Add --force to uninstall anyway. To rewrite them first, with their secrets, run: mcprig eject ${servers.map(quotePosix).join(' ')}`,
    );
    throw Object.assign(failure, { details: { servers } });
  }
  const parked = purge ? afterwards.filter((entry) => entry.parked) : [];
  if (parked.length > 0 && !may(context, 'abandon')) {
    throw new Failure(
      'still-registered',
      `--purge would delete the only copy of these switched-off entries: ${parked.map(label).join(', ')}.`,
      'Nothing was changed. Run `mcprig enable` or `mcprig remove` for each, or add --force.',
    );
  }
  return staying.map((entry) => `# ${label(entry)} starts through mcprig, and stops working`);
}
