import { findHandMade, findHandMadeSkills, findUnadopted } from '../../commands/hand-made.ts';
import { loadManifest } from '../../commands/load-source.ts';
import { allRequests, manifestRequests, requestedOperation } from '../../commands/setup-requests.ts';
import { quotePosix } from '../../formats/shell.ts';
import { groupBy, isEmpty, unique } from '../../formats/value.ts';
import type { Diagnostic } from '../../host/diagnostic.ts';
import { note } from '../../host/diagnostic.ts';
import { usageFailure } from '../../host/failure.ts';
import type { Context } from '../../inventory/context.ts';
import { may } from '../../inventory/permissions.ts';
import { writingContext } from '../../pipeline/context.ts';
import { machineManifest } from '../../resolve/machine.ts';
import { isMachineFile } from '../../sources/machine-file.ts';
import { describeLostJournals, lostRuns } from '../../store/journal.ts';
import { findPackFolder } from '../../store/setups.ts';
import type { Invocation } from '../flags.ts';
import { createPackageChooser, pastedText, readOptions, reviewPaste } from '../options.ts';
import { runPipeline } from '../pipeline.ts';
import { terminalQuestions } from '../questions.ts';

interface SetupFlags {
  check?: boolean;
  probeMcp?: boolean;
  all?: boolean;
  adopt?: boolean;
}

export async function setup(invocation: Invocation<SetupFlags>, manifest: string | undefined): Promise<number> {
  const { flags, host } = invocation;
  const alone = flags.all ? '--all' : flags.adopt ? '--adopt' : undefined;
  if (alone && (manifest || (flags.all && flags.adopt)))
    throw usageFailure(`${alone} takes no ${manifest ? 'manifest' : '--adopt'}.`, 'Leave one of them out.');
  const isForMachine = (flags.scope ?? 'user') === 'user' && flags.configFile === undefined;
  if (flags.adopt && !isForMachine)
    throw usageFailure('--adopt is for servers at user scope.', "For a project's own files, run: mcprig init");
  const options = flags.check
    ? { ...readOptions(invocation, 'check', true), probe: flags.probeMcp ?? false }
    : readOptions(invocation, undefined, true);
  const start = await writingContext(host, options);
  const { value: context, diagnostics } = start;
  if (manifest?.endsWith('mcprig.pack.json')) {
    const { installOperation } = await import('../../commands/pack-install.ts');
    return runPipeline(invocation, start, await installOperation(context, manifest));
  }

  const loaded = alone
    ? undefined
    : await loadManifest(
        host,
        manifest,
        () => pastedText(invocation),
        context.state,
        createPackageChooser(invocation, context),
      );
  const isFirstRun =
    !loaded &&
    !alone &&
    !context.state.setups.some(({ scope }) => scope === (flags.scope ?? scope)) &&
    !(isForMachine && machineManifest(context));
  if (isFirstRun && (flags.check || !isForMachine))
    throw usageFailure(
      'There is no mcprig.json here, and nothing is set up.',
      'Name a manifest, or run: mcprig setup',
      'nothing-set-up',
    );
  if (isFirstRun || flags.adopt) {
    const { adopt, reportNothingToAdopt } = await import('./first-run.ts');
    return (await adopt(invocation, start)) ?? reportNothingToAdopt(invocation, start);
  }

  const requested = loaded
    ? await manifestRequests(context, loaded, terminalQuestions(invocation))
    : await allRequests(context);
  const lost = flags.all && options.mode === 'apply' ? lostRuns(host, context.state) : [];
  if (lost.length > 0)
    diagnostics.push(note('warn', 'lost-journal', `Shown only this once: ${describeLostJournals(lost)}`));
  const isWholeMachine = isForMachine && (!loaded || isMachineFile(host, loaded.source));
  const notes = [...diagnostics, ...requested.diagnostics, ...(isWholeMachine ? await handMadeNote(context) : [])];
  const requests =
    manifest === '-' && !flags.check
      ? await reviewPaste(invocation, requested.value.requests)
      : requested.value.requests;
  // A pack's scripts run when it is first set up, and when its inputs get new answers.
  const [first] = manifest && !flags.check && !isWholeMachine ? requests : [];
  const isNew = first && (!first.before || may(context, 'refresh') || !isEmpty(options.inputs));
  const folder = isNew ? findPackFolder(host, first.setup) : undefined;
  const packed = folder && (await (await import('../../commands/pack-install.ts')).reinstallOperation(context, folder));
  const operation = packed || (await requestedOperation(context, { ...requested.value, requests }, lost));
  return runPipeline(invocation, { value: context, diagnostics: notes }, operation);
}

async function handMadeNote(context: Context): Promise<Diagnostic[]> {
  const skills = [...findHandMadeSkills(context).keys()].map((name) => `the skill ${name}`);
  const names = [...(await findHandMade(context).catch(() => new Map())).keys(), ...skills];
  const message = `Added by hand, and not in the machine's file: ${names.join(', ')}. To add them, run: mcprig setup --adopt`;
  const apart = [...groupBy(await findUnadopted(context), ({ name }) => name)].map(([name, entries]) =>
    note(
      'info',
      'not-adopted',
      `${name} is hand-made in ${unique(entries.map(({ client }) => client.name)).join(', ')}, and the machine's file does not describe that entry. To make all clients match, run: mcprig sync ${quotePosix(name)} --from CLIENT`,
    ),
  );
  return [...(names.length > 0 ? [note('info', 'not-adopted', message)] : []), ...apart];
}
