import { clients } from '../../clients/registry.ts';
import { planAdoption } from '../../commands/adopt.ts';
import { listServers } from '../../commands/list.ts';
import { plural } from '../../formats/words.ts';
import type { Staged } from '../../host/diagnostic.ts';
import { note } from '../../host/diagnostic.ts';
import { exit } from '../../host/failure.ts';
import { isInstalled } from '../../inventory/config-files.ts';
import type { Context } from '../../inventory/context.ts';
import { createContext } from '../../inventory/context.ts';
import { scan, warnOfUnreadableFiles } from '../../inventory/scan.ts';
import type { Invocation } from '../flags.ts';
import { offerPins } from '../offer-pins.ts';
import { runPipeline } from '../pipeline.ts';
import { confirm } from '../questions.ts';
import { gridLines } from '../render/grid.ts';

const nextSteps = [
  'To set up a server, paste the snippet from its README into: mcprig add',
  'To find one, run: mcprig search TEXT',
  'For a memory that all your clients share, run: mcprig setup builtin:memory',
];

/** `setup --adopt`: shows the hand-made servers, and offers to take them over. Undefined if there are none. */
export async function adopt(invocation: Invocation, start: Staged<Context>): Promise<number | undefined> {
  const { host, terminal } = invocation;
  const { options, state } = start.value;
  const context = createContext({ ...host, cwd: host.home }, options, state);
  const adoption = await planAdoption(context);
  if (!adoption) return undefined;
  const grid = (await listServers(context)).value.grid();
  if (!terminal.json && grid.rows.length > 0) terminal.print(`${gridLines(terminal, grid).join('\n')}\n\n`);
  const mayAsk = terminal.interactive && !options.yes && options.mode === 'apply';
  const question = `Also give each server to the clients that lack it (${plural(adoption.gaps, 'gap')})?`;
  const fillsGaps = mayAsk && adoption.gaps > 0 && (await confirm(host, question, false));
  const operation = await adoption.operation(fillsGaps);
  const setups = await offerPins(invocation, operation.desired.setups ?? []);
  return runPipeline(
    invocation,
    { ...start, value: context },
    { ...operation, desired: { ...operation.desired, setups } },
  );
}

/** Suggests next steps on a machine that has no servers to adopt. */
export async function reportNothingToAdopt(
  invocation: Invocation,
  { value: context, diagnostics }: Staged<Context>,
): Promise<number> {
  const names = clients.filter((client) => isInstalled(context, client)).map(({ name }) => name);
  const found =
    names.length > 0
      ? note('info', 'nothing-set-up', `There is no hand-made server to adopt in ${names.join(', ')}.`)
      : note('warn', 'no-client', 'No AI client was found on this machine. Install one, and start it once.');
  const unread = warnOfUnreadableFiles(await scan(context)).map((each) => ({ ...each, exitCode: exit.differs }));
  const notes = [...unread, found, ...nextSteps.map((step) => note('todo', 'next-step', step))];
  return runPipeline(invocation, { value: context, diagnostics }, { label: 'setup', desired: {}, notes });
}
