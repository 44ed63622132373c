import { clientById } from '../clients/registry.ts';
import { decodeContent } from '../formats/content.ts';
import { unique, uniqueBy } from '../formats/value.ts';
import { plural, printable } from '../formats/words.ts';
import type { Context } from '../inventory/context.ts';
import { kinds } from '../kinds/registry.ts';
import { renderDiff } from '../plan/preview.ts';
import { trustLines } from '../resolve/trust.ts';
import { storedSecrets } from '../secrets/file.ts';
import { isForeignLayout } from '../sources/provenance.ts';
import type { KindName } from '../store/state.ts';
import type { Step } from '../store/step.ts';
import { writes } from '../store/step.ts';
import type { ChangeGroup } from './change-groups.ts';
import { groupChanges } from './change-groups.ts';
import { downloadPreview } from './downloads.ts';
import { installPreview } from './installs.ts';
import { plannedLaunches } from './launches.ts';
import type { Run, RunState } from './operation.ts';
import { effectsAt, secretValues } from './operation.ts';
import { unagreedSetups } from './trust.ts';

/** With this many clients or entries or more, the diff is too long to read at a prompt. */
const MANY = 5;

const verbs: Partial<Record<ChangeGroup['verb'], string>> = {
  off: '~ switch off',
  on: '~ switch on',
  add: '+ add',
  update: '~ update',
  adopt: '~ merge',
  remove: '- remove',
  restore: '~ put back',
};

/** Renders everything that a run would write and start. */
export function renderPreview(context: Context, run: RunState): string[] {
  return [
    ...prefaceLines(context, run),
    ...renderDiff(context, run.plan, [...secretValues(run), ...storedSecrets(context.host)]),
    ...plannedLaunches(context, run, run.plan, run.diagnostics).preview(),
    ...scriptLines(run),
    ...closingLines(run),
  ];
}

function prefaceLines(context: Context, run: RunState): string[] {
  const { preface = [], effects = [] } = run.operation;
  return [
    ...preface,
    ...installPreview(context, run.plan),
    ...downloadPreview(context, run),
    ...unagreedSetups(context, run).flatMap((each) => trustLines(context, each)),
    ...effects.flatMap(({ stage, preview = [] }) => (stage === 'after-commit' ? [] : preview)),
  ];
}

function isCopied(kind: KindName): boolean {
  return kind === 'skill' || kind === 'asset';
}

/** The copied files that a model may be told to run. */
function scriptLines({ plan }: RunState): string[] {
  const isScript = ({ name, edits: [edit] }: Step): boolean =>
    typeof edit?.after === 'string' &&
    (/\.(?:sh|bash|zsh|py|rb|pl|[cm]?[jt]s|ps1|bat|cmd)$/.test(name) ||
      edit.after.startsWith('x') ||
      decodeContent(edit.after.slice(0, 5)).bytes.includes('#!'));
  const names = plan.steps
    .filter((step) => isCopied(step.kind) && step.after !== undefined && isScript(step))
    .map(({ name }) => name);
  return unique(names).map((name) => `# a script that your clients may run: ${printable(name)}`);
}

function closingLines({ operation }: Run): string[] {
  return effectsAt(operation, 'after-commit').flatMap(({ preview = [] }) => preview);
}

function mainSteps({ plan }: RunState): Step[] {
  return plan.steps.filter((step) => writes(step) && !kinds[step.kind].auxiliary);
}

/** Whether a run changes so many clients, entries or files that its diff is not worth showing unasked. */
export function changesMany(run: RunState): boolean {
  const steps = mainSteps(run);
  return (
    unique(steps.flatMap(({ clients }) => clients)).length >= MANY ||
    unique(
      steps.flatMap(({ kind, turns, name, clients }) =>
        kind === 'server' || turns ? clients.map((id) => `${id} ${name}`) : [],
      ),
    ).length >= MANY ||
    run.prepared.some(({ isAdopting }) => isAdopting) ||
    steps.filter(({ kind }) => isCopied(kind)).length >= 2 * MANY
  );
}

/** One line for each change, with the clients that it is made in. */
export function listChanges(run: RunState): string[] {
  const [{ plan }, steps] = [run, mainSteps(run)];
  const groups = groupChanges(
    steps.flatMap((step) =>
      step.clients.length > 0 ? step.clients.map((id) => ({ ...step, client: clientById(id).name })) : [step],
    ),
  );
  const changes = groups.map(
    ({ verb, what, clients }) => `${verbs[verb]} ${what}${clients.length > 0 ? `: ${clients.join(', ')}` : ''}`,
  );
  const declared = unique(
    plan.steps.filter((step) => step.kind === 'declaration' && writes(step)).map(({ name }) => name),
  );
  return declared.length > 0 ? [...changes, `~ update the machine's file: ${declared.join(', ')}`] : changes;
}

/** Whether a line of the summary would hide what a step runs or destroys, so that its diff is shown too. */
function needsDiff({ kind, action, handEdits, clients, place }: Step): boolean {
  const isHookFile =
    kind === 'asset' && clients.some((id) => clientById(id).hooks?.document) && /[\\/]mcprig-[^\\/]*$/.test(place.file);
  return isHookFile || (kind === 'hook' && action === 'adopt') || (kind !== 'server' && handEdits !== undefined);
}

/** A shorter preview by server, hook and rule, with everything that would run. */
export function renderSummary(context: Context, run: RunState): string[] {
  const { plan } = run;
  const { host } = context;
  const steps = mainSteps(run);
  // The values of the items listed above. Each is shown once, however many clients get it.
  const values = unique(steps.flatMap((step) => (step.after !== undefined && kinds[step.kind].describe?.(step)) || []));
  const isForeign = unagreedSetups(context, run).length > 0 || run.operation.effects?.some(({ isScript }) => isScript);
  const texts = uniqueBy(
    steps.filter(({ kind, after }) => isForeign && after !== undefined && (kind === 'rules' || isCopied(kind))),
    ({ kind, after }) => JSON.stringify([kind, after]),
  );
  const fresh = texts.filter(({ kind, before }) => isCopied(kind) && before === undefined);
  const unshown = fresh.length >= MANY && run.prepared.some(({ setup }) => isForeignLayout(setup)) ? fresh : [];
  const files = new Set(
    [...texts.filter((step) => !unshown.includes(step)), ...steps.filter(needsDiff)].map(({ place }) =>
      context.real(place.file),
    ),
  );
  const drafts = new Map([...plan.drafts].filter(([real]) => files.has(real)));
  return [
    ...prefaceLines(context, run),
    ...listChanges(run),
    ...plannedLaunches(context, run, plan, run.diagnostics).preview(true),
    ...values.map((line) => `# ${line}`),
    ...(drafts.size > 0 ? renderDiff(context, { drafts }, [...secretValues(run), ...storedSecrets(host)]) : []),
    ...(unshown.length > 0
      ? [`# ${plural(unshown.length, 'new file')} of skills and commands: to read them, add --dry-run --verbose`]
      : []),
    ...scriptLines(run),
    ...closingLines(run),
  ];
}
