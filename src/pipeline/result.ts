import type { FileWrite } from '../apply/commit.ts';
import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, isError, note, toDiagnostic } from '../host/diagnostic.ts';
import { type ExitCode, exit } from '../host/failure.ts';
import type { Context, Options } from '../inventory/context.ts';
import { kinds } from '../kinds/registry.ts';
import type { Plan } from '../plan/plan.ts';
import type { ProbeResult } from '../probe/target.ts';
import { type MissingInput, missingInputs } from '../resolve/inputs.ts';
import { LOCAL_FILE } from '../sources/overrides.ts';
import type { KindName } from '../store/state.ts';
import { type Action, type HandEdits, type Step, writes } from '../store/step.ts';
import type { Run } from './operation.ts';
import { downgradeOptionalErrors, secretValues } from './operation.ts';
import { createRedactor, forOutput } from './output.ts';

/** What the stages of a run returned. */
export interface Outcome {
  plan: Plan;
  preview: string[];
  probes: ProbeResult[];
  written: FileWrite[];
  diagnostics: Diagnostic[];
  /** The report's closing line, from an effect that did something other than edit files. */
  closing?: string;
}

export interface Change {
  action: Action;
  kind: KindName;
  name: string;
  file: string;
  turns?: Step['turns'];
  route?: string;
  backup?: string;
  /** For `edited`: why the value was left. */
  left?: HandEdits;
}

export interface ClientResult {
  id: string;
  name: string;
  status: 'changed' | 'unchanged' | 'differs' | 'skipped' | 'failed';
  changes: Change[];
  notes: Diagnostic[];
}

/** The result of a run. It contains no secrets. */
export interface Result extends Pick<Outcome, 'preview' | 'probes' | 'closing'> {
  mode: Options['mode'];
  exitCode: ExitCode;
  filesWritten: number;
  clients: ClientResult[];
  /** The changes and notes that do not belong to a particular client. */
  changes: Change[];
  notes: Diagnostic[];
  errors: Diagnostic[];
  /** The run concerns only a team's committed files. */
  isShared?: boolean;
  /** For `undo`: whether there was a run to reverse. */
  undid?: boolean;
}

export function buildResult({ host, options: { mode } }: Context, outcome: Outcome & Run): Result {
  const { plan, preview, closing, written } = outcome;
  const hideIn = createRedactor(host, () => secretValues(outcome));
  // Drop the note that a client uses another client's hooks if a `hook-gap` warning contradicts it.
  const gaps = outcome.diagnostics.flatMap(({ code, subject }) => (code === 'hook-gap' ? [subject.client] : []));
  const diagnostics = forOutput(
    downgradeOptionalErrors(outcome.operation, outcome.diagnostics).filter(
      ({ code, subject }) => code !== 'hooks-shared' || !gaps.includes(subject.client),
    ),
    hideIn,
  );
  const errors = withOneMissingInput(diagnostics.filter(isError));
  const notes = groupBy(
    diagnostics.filter((each) => !isError(each)),
    ({ subject }) => subject.client ?? '',
  );

  const files = new Map(written.flatMap((file) => file.steps.map((step) => [step, file] as const)));
  const steps = groupBy(
    plan.steps.flatMap((step) => (belongsToClients(step) ? step.clients : ['']).map((id) => ({ id, step }))),
    ({ id }) => id,
  );
  const changesOf = (id: string): Change[] =>
    (steps.get(id) ?? []).flatMap(({ step }) => describeChange(step, mode, files.get(step)));
  const results = clients.flatMap((client) => {
    const failed = errors.some(({ subject }) => subject.client === client.id);
    const isInRun = steps.has(client.id) || failed || notes.has(client.id);
    return isInRun
      ? [
          clientResult(
            client,
            { mode, failed, isInPlan: steps.has(client.id) },
            changesOf(client.id),
            notes.get(client.id) ?? [],
          ),
        ]
      : [];
  });

  const changes = changesOf('');
  const differs =
    diagnostics.some(({ exitCode }) => exitCode === exit.differs) ||
    [...results.flatMap((result) => result.changes), ...changes].some(
      ({ action }) => action === 'edited' || mode === 'check',
    );
  const codes = unique(errors.map(({ exitCode }) => exitCode ?? exit.failed));
  const exitCode =
    codes.length > 1 ? exit.failed : (codes[0] ?? (differs && mode !== 'dry-run' ? exit.differs : exit.ok));
  const probes = outcome.probes.map(({ found: _, ...probe }) =>
    probe.status === 'failed' ? { ...probe, detail: hideIn(probe.detail) } : probe,
  );
  const undid = plan.label === 'undo' ? plan.undoes !== undefined : undefined;
  return {
    mode,
    exitCode,
    filesWritten: written.length,
    clients: results,
    changes,
    notes: notes.get('') ?? [],
    errors,
    probes,
    preview,
    closing,
    undid,
    isShared: outcome.prepared.length > 0 && outcome.prepared.every(({ setup }) => setup.scope === 'project'),
  };
}

/** Whether a step is reported under its clients. Excluding mcprig.local.json from git does not affect any client. */
function belongsToClients({ clients, kind, name }: Step): boolean {
  return clients.length > 0 && !(kind === 'exclude' && name.endsWith(`/${LOCAL_FILE}`));
}

/** Merges the missing-input errors of all the run's setups into one. */
function withOneMissingInput(errors: Diagnostic[]): Diagnostic[] {
  const lacking = errors.filter(({ code, details }) => code === 'missing-input' && details);
  if (lacking.length < 2) return errors;
  const all = lacking.map(
    ({ details }) => details as { inputs: MissingInput[]; servers: string[]; ungranted?: string[] },
  );
  const one = missingInputs(
    uniqueBy(
      all.flatMap(({ inputs }) => inputs),
      ({ name }) => name,
    ),
    all.flatMap(({ servers }) => servers),
    unique(all.flatMap(({ ungranted = [] }) => ungranted)),
  );
  return [...errors.filter((error) => !lacking.includes(error)), toDiagnostic(one)];
}

function describeChange(step: Step, mode: Options['mode'], file: FileWrite | undefined): Change[] {
  const change = { action: step.action, kind: step.kind, name: step.name, file: step.place.file, turns: step.turns };
  if (step.action === 'edited') return [{ ...change, left: step.handEdits }];
  if (mode !== 'apply') return writes(step) && !(mode === 'check' && kinds[step.kind].followsShell) ? [change] : [];
  if (!file) return [];
  const byCli = file.cli && step.viaCli ? `${file.cli.name} CLI${file.cli.fixed ? ', then file edit' : ''}` : undefined;
  return [{ ...change, route: byCli ?? 'file edit', backup: file.backup }];
}

function clientResult(
  client: Client,
  run: { mode: Options['mode']; failed: boolean; isInPlan: boolean },
  changes: Change[],
  notes: Diagnostic[],
): ClientResult {
  const result = { id: client.id, name: client.name, changes, notes };
  if (run.failed) return { ...result, status: 'failed' };
  if (run.mode === 'apply' && changes.some(({ action }) => action !== 'edited')) {
    const isRemoval = changes.every(({ action }) => action === 'remove');
    const advice = (isRemoval && !client.savesOverEdits ? undefined : client.advice) ?? `Restart ${client.name}.`;
    return { ...result, status: 'changed', notes: [note('todo', 'restart', advice, client.id), ...notes] };
  }
  if (changes.length > 0) return { ...result, status: 'differs' };
  return { ...result, status: !run.isInPlan && notes.some(({ level }) => level === 'skip') ? 'skipped' : 'unchanged' };
}
