import type { Plan } from './plan.ts';
import type { Proof } from './prove.ts';
import type { Ask } from './run.ts';

/** The stages that a command brings to the pipeline. Consent, writing and the read-back are the same for all. */
export interface Work {
  /** Returns a line on what it found. */
  detect?: (ask?: Ask) => Promise<string>;
  resolve?: (ask?: Ask) => Promise<void>;
  /** Called again when a probe has ruled some clients out. */
  plan: () => Promise<Plan>;
  /** `consented`: the user has agreed to run the commands in the plan. */
  probe?: (plan: Plan, consented: boolean) => Promise<Proof[]>;
  /** What it does besides editing files, for the preview; and the doing of it, once the edits have landed, which returns a closing line. */
  besides?: { lines: string[]; perform: (plan: Plan) => Promise<string | undefined> };
  /** Notes what the user must still do. */
  advise?: (plan: Plan) => Promise<void>;
}
