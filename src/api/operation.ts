import { recover, wasInterrupted } from '../apply/recover.ts';
import { uniqueBy } from '../formats/value.ts';
import { type Diagnostic, errorOf, note, type Staged } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { cached } from '../host/memo.ts';
import { type Context, contextOf, type Options } from '../inventory/context.ts';
import { isNetworkFile } from '../launch/bridge/network.ts';
import type { Plan } from '../plan/plan.ts';
import type { Ask, Detected } from '../resolve/clients.ts';
import { secretFiles, storedSecrets } from '../secrets/file.ts';
import { looksSecret } from '../secrets/recognise.ts';
import { type Finder, finderOf, hide } from '../secrets/redact.ts';
import { emptyState } from '../store/state.ts';
import type { Launches, ProbeResult } from './probe.ts';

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

/** One piece of a stage that may run beside others, such as the probe of one server. */
export interface Job<Value> {
  title: string;
  run: () => Promise<Staged<Value>>;
}

/** The context of a run that only reads. */
export function readingContext(host: Host, options: Options): Staged<Context> {
  const message = 'Another run is writing, or was interrupted; the next command that writes cleans up after it.';
  return {
    value: contextOf(host, options),
    diagnostics: wasInterrupted(host) ? [note('warn', 'interrupted-run', message)] : [],
  };
}

/** The context of a run that looks at the clients' files, which it can do without receipts if those cannot be read. */
export function inspectingContext(host: Host, options: Options): Staged<Context> {
  try {
    return readingContext(host, options);
  } catch (error) {
    return { value: contextOf(host, options, emptyState()), diagnostics: [errorOf(error)] };
  }
}

/** The context of a run that may write. It first cleans up after an interrupted one, and `recovered` names that. */
export async function writingContext(host: Host, options: Options): Promise<Staged<Context> & { recovered?: string }> {
  if (options.mode !== 'apply') return readingContext(host, options);
  const recovered = await recover(host);
  if (hasUnboundSecrets(host)) await (await import('./bind-secrets.ts')).bindStoredSecrets(host);
  const message = `\`mcprig ${recovered}\` was interrupted; its changes have been taken back.`;
  return {
    value: contextOf(host, options),
    diagnostics: recovered ? [note('info', 'recovered', message)] : [],
    recovered,
  };
}

function hasUnboundSecrets(host: Host): boolean {
  return [...secretFiles(host)].some(([file, { destinations }]) => !destinations && !isNetworkFile(file));
}

/** Hides every secret that this machine is known to have: stored, in this shell, or among `more`. All messages pass through it. */
export function hiderOf(host: Host, more: () => string[] = () => []): (text: string) => string {
  let find: Finder | undefined;
  return (text) => {
    const inShell = (): string[] =>
      Object.entries(host.env).flatMap(([name, value = '']) =>
        value.length >= 8 && looksSecret(name, value) ? [value] : [],
      );
    find ??= finderOf([...storedSecrets(host), ...inShell(), ...more()]);
    return hide(text, find(text));
  };
}

/** The diagnostics to show: each once, with no secret in it. */
export function forOutput(diagnostics: Diagnostic[], hideIn: (text: string) => string): Diagnostic[] {
  const hidden = cached(hideIn);
  return uniqueBy(diagnostics, ({ level, subject, message }) => `${level} ${subject.client} ${message}`).map(
    (each) => ({
      ...each,
      message: hidden(each.message),
      snippet: each.snippet && hidden(each.snippet),
      stack: each.stack && hidden(each.stack),
    }),
  );
}
