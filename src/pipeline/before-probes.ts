import fs from 'node:fs';
import type { Diagnostic } from '../host/diagnostic.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import type { Launcher } from '../launch/resolve.ts';
import { keepCopy } from '../launch/self.ts';
import { dataFolder } from '../manifest/variables.ts';
import type { Plan } from '../plan/plan.ts';
import { runChecks } from '../resolve/checks.ts';
import { findSelf } from '../resolve/paths.ts';
import { isAgreed } from '../resolve/trust.ts';
import { eachSetup } from './each-setup.ts';
import type { RunState } from './operation.ts';

/** Creates the files and folders that the servers need, and runs the manifest checks that waited for consent. */
export async function prepareLaunches(context: Context, run: RunState): Promise<Diagnostic[]> {
  const { host, options } = context;
  if (options.mode !== 'apply') return [];
  if (run.operation.desired.changes?.length) await keepSelfFor(context, run.plan);
  const { diagnostics } = await eachSetup(run.prepared, async (each) => {
    if (!run.consented && !isAgreed(context, each)) return { value: each, diagnostics: [] };
    for (const launcher of Object.values(each.setup.launchers)) await keepCopyOnce(context, launcher);
    if (JSON.stringify(each.setup.manifest).includes('${dataDir}'))
      fs.mkdirSync(dataFolder(host, each.setup.manifest), { recursive: true, mode: 0o700 });
    return { value: each, diagnostics: await runChecks(context, each.setup, each.laterChecks) };
  });
  return diagnostics;
}

/** Creates the stable copy of mcprig, if an entry in this plan refers to it. */
async function keepSelfFor(context: Context, { steps }: Plan): Promise<void> {
  const self = findSelf(context);
  const own = JSON.stringify(self.args.at(-1) ?? self.command).slice(1, -1);
  if (steps.some(({ after }) => JSON.stringify(after ?? null).includes(own))) await keepCopy(context.host, self);
}

const keepCopyOnce = memoize(
  ({ host }: Context, launcher: Launcher) => keepCopy(host, launcher),
  (launcher) => JSON.stringify(launcher),
);
