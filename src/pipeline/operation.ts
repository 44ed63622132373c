import { quotePosix } from '../formats/shell.ts';
import { valueAt } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { difference, isError } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { Desired } from '../plan/desired.ts';
import type { Plan } from '../plan/plan.ts';
import type { ProbeResult } from '../probe/target.ts';
import { valuesIn } from '../secrets/file.ts';
import type { Prepared } from './prepare.ts';

/** What a command asks of the pipeline. Detection, the plan, consent, the probe and writing are the same for all. */
export interface Operation {
  /** The command, as `undo` shows it. */
  label: string;
  desired: Desired;
  effects?: Effect[];
  /** Diagnostics from selecting the servers. An error here excludes its subject from the run. */
  notes?: Diagnostic[];
  /** Shown only if the run has no error. */
  closingNotes?: Diagnostic[];
  /** What the preview says before the diff. */
  preface?: string[];
  /** Server names by setup or change id. If one of these fails, it is reported and skipped; the run does not fail. */
  optional?: Record<string, string>;
  /** Running the command counts as consent, so no question is asked. */
  isConsented?: boolean;
  /** Secret values that output must hide, besides those that are stored or desired. */
  secrets?: string[];
}

/** What a run does besides editing files. */
export type Effect = SideEffect | Restart;

interface SideEffect {
  /** `after-commit` runs outside the task list, so it may print and ask. It always needs consent. */
  stage: 'after-consent' | 'before-probes' | 'after-verify' | 'after-commit';
  preview?: string[];
  /** Its preview is a pack's script. */
  isScript?: true;
  /** It may return the closing line of the report. */
  perform: (run: RunState) => Promise<Staged<string | undefined>>;
}

/** Once the user agrees to the plan, this stores a pack and runs its first script; the run is then planned again. */
interface Restart extends Pick<SideEffect, 'preview' | 'isScript'> {
  stage: 'restart';
  perform: (run: RunState) => Promise<Continuation>;
}

/** An operation with its setups resolved. */
export interface Run {
  operation: Operation;
  prepared: Prepared[];
  /** Whether the user can be asked questions. */
  canAsk?: boolean;
}

export interface RunState extends Run {
  plan: Plan;
  diagnostics: Diagnostic[];
  probes: ProbeResult[];
  consented: boolean;
}

/** A follow-up run that the user has already agreed to. `settle` is called when it has ended. */
export interface Continuation {
  context: Context;
  operation: Operation;
  settle: (hasFailed: boolean) => Promise<void>;
}

export function effectsAt<Stage extends Effect['stage']>(
  { effects = [] }: Operation,
  stage: Stage,
): (Stage extends 'restart' ? Restart : SideEffect)[] {
  return effects.filter((effect) => effect.stage === stage) as (Stage extends 'restart' ? Restart : SideEffect)[];
}

/** The lines of the preview that are a pack's scripts. */
export function scriptPreview({ effects = [] }: Operation): string[] {
  return effects.flatMap(({ isScript, preview = [] }) => (isScript ? preview : []));
}

/** The secret values known to a run. */
export function secretValues({ operation, prepared }: Run): string[] {
  const files = (operation.desired.changes ?? []).flatMap(({ secrets = [] }) => secrets);
  const gathered = prepared.flatMap(({ secrets }) => secrets);
  return [
    ...(operation.secrets ?? []),
    ...[...gathered, ...files].flatMap(({ file }) => valuesIn(file)),
    ...gathered.flatMap(({ variables = {} }) => Object.values(variables)),
  ];
}

/** Downgrades the errors of optional servers to differences, for display. */
export function downgradeOptionalErrors({ optional = {} }: Operation, diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.map((each) => {
    const name = isError(each) && valueAt(optional, [each.subject.setup ?? '']);
    return typeof name === 'string'
      ? notAdoptedWarning(name, each.message.split('\n')[0] as string, each.subject.client)
      : each;
  });
}

export function notAdoptedWarning(name: string, cause: string, client?: string): Diagnostic {
  return difference(
    'not-adopted',
    `${name} is left as it is: ${cause} See: mcprig doctor ${quotePosix(name)} --probe-mcp`,
    client,
  );
}
