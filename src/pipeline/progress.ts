import type { Commit, FileWrite } from '../apply/commit.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { ProbeResult } from '../probe/target.ts';
import type { Ask, Detected } from '../resolve/setup-request.ts';
import type { InstallResult } from './installs.ts';
import type { Effect, Run, RunState } from './operation.ts';
import { effectsAt } from './operation.ts';
import type { Outcome } from './result.ts';
import type { Wrapper } from './tasks.ts';

/** The task list's context: what the stages have returned so far. */
export interface Progress extends Outcome, Run {
  detected: Detected[];
  consented: boolean;
  /** The plan's diagnostics are kept apart, since a second plan replaces them. */
  earlier: Diagnostic[];
  installing: Promise<Staged<InstallResult[]>>[];
  installs: InstallResult[];
  probing: Promise<Staged<ProbeResult[]>>[];
  commit?: Commit;
  writing: Promise<Staged<FileWrite[]>>[];
}

/** The run so far, with all its diagnostics. */
export function currentState(progress: Progress): Progress & RunState {
  return { ...progress, diagnostics: allDiagnostics(progress) };
}

export function allDiagnostics({ earlier, plan }: Progress): Diagnostic[] {
  return [...earlier, ...plan.diagnostics];
}

/** Keeps a stage's diagnostics, and returns its value. */
export function take<Value>(progress: Progress, { value, diagnostics }: Staged<Value>): Value {
  progress.earlier = [...progress.earlier, ...diagnostics];
  return value;
}

export async function performEffects(
  { options }: Context,
  progress: Progress,
  stage: Exclude<Effect['stage'], 'restart'>,
): Promise<void> {
  for (const { perform } of options.mode === 'apply' ? effectsAt(progress.operation, stage) : [])
    progress.closing = take(progress, await perform(currentState(progress))) ?? progress.closing;
}

/** The front end of a run: the terminal, or a program that uses the library. */
export interface Driver {
  /** Whether Listr draws the tasks. */
  isDrawn: boolean;
  /** How a task may ask its questions, if it may. */
  askIn?: (task: Wrapper<Progress>) => Ask | undefined;
  onStage?: (title: string) => Promise<void>;
  /** Shows the plan and asks; false if the user declines. `isPreviewed` means that they have already agreed. */
  consent: (context: Context, progress: Progress, isPreviewed: boolean) => Promise<boolean>;
}
