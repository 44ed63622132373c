import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { Plan } from '../plan/plan.ts';
import type { Launches, ProbeResult } from '../probe/target.ts';
import type { Ask, Detected } from '../resolve/clients.ts';

/** The stages that a command brings to the pipeline. Consent, writing and the read-back are the same for all. */
export interface Operation {
  /** `earlier` are the run's diagnostics so far. It is called again when a probe has ruled some clients out. */
  plan: (earlier: Diagnostic[]) => Promise<Plan>;
  /** The servers that the plan would start. */
  launches?: (plan: Plan, earlier: Diagnostic[]) => Launches;
  /** What the preview says before the diff. */
  preface?: string[];
  /** The lines of the preview that are a pack's scripts. */
  scripts?: string[];
  /** What needs the user's consent even when no file changes: `required` if the run cannot go on without it. */
  consent?: { required: boolean; question: string; without: (plan: Plan) => Staged<Plan> };
  /** Files were stored for it before its plan was made. */
  wroteBefore?: boolean;
  /** The command itself is the consent. */
  isConsented?: boolean;
  /** What the user must take part in, such as a login. It returns a line for the report. */
  afterConsent?: () => Promise<string>;
  /** For a plan that was only a forecast: does what must come first, and returns the run that takes its place. */
  continuation?: (plan: Plan) => Promise<Continuation>;
  /** What is done before the servers are started, such as a manifest's checks. */
  beforeProbes?: (plan: Plan, consented: boolean) => Promise<Diagnostic[]>;
  /** What it does besides editing files: its lines in the preview, and the doing of it, which returns a closing line. */
  afterCommit?: {
    lines: string[];
    perform: (plan: Plan, earlier: Diagnostic[]) => Promise<Staged<string | undefined>>;
  };
  /** What the user must still do. */
  nextSteps?: (plan: Plan, earlier: Diagnostic[], probes: ProbeResult[]) => Promise<Diagnostic[]>;
  /** The secret values that it has at hand, besides the stored ones. */
  secrets?: string[];
}

/** The stages before an operation that sets servers up. */
export interface Preparation {
  detect: (ask?: Ask) => Promise<Staged<Detected[]>>;
  resolve: (detected: Detected[], ask?: Ask) => Promise<Staged<Operation>>;
}

/** A run that needs no second question. `settle` is called when it has ended. */
export interface Continuation {
  context: Context;
  work: Preparation;
  settle: (hasFailed: boolean) => Promise<void>;
}
