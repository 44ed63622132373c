import { clientById, clients } from '../clients/registry.ts';
import type { Proof } from '../engine/prove.ts';
import type { Note, Problem, Run } from '../engine/run.ts';
import type { Action } from '../engine/step.ts';
import { hideValues } from '../formats/secrets.ts';
import { groupBy, unique } from '../formats/value.ts';
import { exit } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Invocation } from './flags.ts';
import { type Change, type ClientResult, changesOf, clientResult, type Outcome } from './outcome.ts';
import { failureLines, plural, printDocument, type Terminal } from './terminal.ts';

const verbs: Record<Run['options']['mode'], Partial<Record<Action, string>>> = {
  apply: { add: 'added', update: 'updated', adopt: 'merged', remove: 'removed', restore: 'put back' },
  'dry-run': {
    add: 'would add',
    update: 'would update',
    adopt: 'would merge',
    remove: 'would remove',
    restore: 'would put back',
  },
  check: {
    add: 'missing',
    update: 'out of date',
    adopt: 'different',
    remove: 'no longer wanted',
    restore: 'no longer wanted',
  },
};

/** Prints what a run came to, and returns its exit code. */
export function report(invocation: Invocation, run: Run, outcome: Outcome): number {
  const { terminal } = invocation;
  if (outcome.declined) {
    terminal.say('Nothing was changed.');
    return exit.failed;
  }
  const changes = (client?: string): Change[] => changesOf(run, outcome, client);
  const results = clients.flatMap((client) => clientResult(run, outcome, client.id, changes(client.id)));
  const differs =
    run.notes.some((note) => note.differs) ||
    [...results.flatMap((result) => result.changes), ...changes()].some(
      ({ action }) => action === 'edited' || run.options.mode === 'check',
    );
  const codes = unique(run.problems.map(({ failure }) => failure.exitCode));
  const exitCode =
    codes.length > 1 ? exit.failed : (codes[0] ?? (differs && run.options.mode !== 'dry-run' ? exit.differs : exit.ok));
  const hide = (text: string): string => hideValues(text, run.secrets);
  const general = run.notes.filter((note) => !note.client).map(({ level, text }) => ({ level, text }));

  if (terminal.json) {
    printDocument(terminal, exitCode, {
      mode: run.options.mode,
      changed: outcome.landings.length > 0,
      clients: results,
      changes: changes(),
      probes: outcome.proofs,
      notes: general,
      errors: run.problems.map(({ client, failure, snippet }) => ({
        client,
        message: hide(failure.message),
        fix: failure.fix,
        snippet: snippet && hide(snippet),
      })),
      diff: outcome.diff.join('\n'),
    });
    return exitCode;
  }

  terminal.say(
    ...outcome.proofs.flatMap((proof) => proofLines(terminal, proof, outcome.proofs)),
    ...changeLines(terminal, run, changes()).map(
      (line) => `${mark(terminal, run.options.mode === 'apply' ? 'changed' : 'differs')} ${line}`,
    ),
    ...results.flatMap((result) => clientLines(terminal, run, result)),
    ...general.map((note) => noteLine(terminal, note)),
  );
  terminal.complain(...problemLines(terminal, run).map(hide));
  const closing = closingLine(run, outcome, results, exitCode);
  if (run.problems.length > 0) terminal.complain('', terminal.paint('red', closing));
  else
    terminal.say(
      ...(results.length + general.length + changes().length > 0 ? [''] : []),
      terminal.paint('bold', closing),
    );
  return exitCode;
}

/** What the user should know before agreeing: what is left out or has failed, and where secrets come from. */
export function pendingNotes({ terminal }: Invocation, run: Run): string[] {
  const named = (note: Note): Note =>
    note.client ? { ...note, text: `${clientById(note.client).name}: ${note.text}` } : note;
  const failed = unique(run.problems.flatMap(({ client }) => (client ? [clientById(client).name] : [])));
  const notes: Note[] = run.notes.filter((note) => note.level === 'warn' || note.level === 'info').map(named);
  if (failed.length > 0)
    notes.push({ level: 'warn', text: `Left out because of an error, shown at the end: ${failed.join(', ')}.` });
  return notes.map((note) => noteLine(terminal, note));
}

export function noteLine(terminal: Terminal, { level, text }: Pick<Note, 'level' | 'text'>): string {
  const signs = {
    info: terminal.paint('dim', '·'),
    skip: `${terminal.paint('dim', '–')} Skipped:`,
    warn: terminal.paint('yellow', '!'),
    todo: terminal.paint('cyan', '→'),
  };
  return `${signs[level]} ${text}`;
}

function clientLines(terminal: Terminal, run: Run, { name, status, changes, notes }: ClientResult): string[] {
  if (status === 'failed' && changes.length === 0) return [];
  if (status === 'skipped')
    return [`${mark(terminal, status)} ${name}: skipped: ${notes.map((note) => note.text).join(' ')}`];
  const [first = 'up to date', ...rest] = changeLines(terminal, run, changes);
  const sign = mark(terminal, status === 'failed' ? 'differs' : status);
  return [
    `${sign} ${terminal.paint('bold', name)}: ${first}`,
    ...rest.map((line) => `  ${line}`),
    ...notes.map((note) => `  ${noteLine(terminal, note)}`),
  ];
}

function changeLines(terminal: Terminal, run: Run, changes: Change[]): string[] {
  const { host, options } = run;
  return [...groupBy(changes, ({ action, file, route }) => `${action} ${file} ${route}`).values()].map((group) => {
    const { action, file, route, backup } = group[0] as Change;
    const names = [...groupBy(group, ({ kind }) => kind)].map(([kind, own]) => {
      const list = unique(own.map((change) => change.name)).join(', ');
      const labels: Record<string, string> = {
        server: list,
        rules: 'the rules',
        exclude: `the line ${list}`,
        line: 'the PATH line',
        secret: `the secret ${list}`,
      };
      return labels[kind] ?? (own.length > 2 ? plural(own.length, kind) : `${kind} ${list}`);
    });
    const what = `${names.join(', ')} in ${tilde(host, file)}`;
    if (action === 'edited') return `${what} was edited by hand, and is left as it is`;
    if (options.mode === 'check') return `${verbs.check[action]}: ${what}`;
    const how = [route, terminal.verbose && backup && `backup: ${tilde(host, backup)}`].filter(Boolean).join('; ');
    return `${verbs[options.mode][action]} ${what}${how && terminal.paint('dim', ` (${how})`)}`;
  });
}

function proofLines(terminal: Terminal, proof: Proof, all: Proof[]): string[] {
  if (proof.status === 'failed') return [];
  const isOneOfSeveral = all.some((other) => other !== proof && other.server === proof.server);
  const name = terminal.paint('bold', proof.server) + (isOneOfSeveral ? ` (${proof.clients.join(', ')})` : '');
  return [
    proof.status === 'verified'
      ? `${mark(terminal, 'changed')} ${name} ${proof.detail}`
      : `${mark(terminal, 'differs')} ${name} is unverified: ${proof.detail}`,
  ];
}

/** One message for a failure that several clients share. */
function problemLines(terminal: Terminal, run: Run): string[] {
  return [...groupBy(run.problems, ({ failure }) => failure.message).values()].flatMap((group) => {
    const { failure, snippet } = group[0] as Problem;
    const names = unique(group.flatMap(({ client }) => (client ? [clientById(client).name] : [])));
    const paste = snippet
      ? [
          '  Or merge this into the file by hand:',
          ...snippet
            .trimEnd()
            .split('\n')
            .map((line) => `    ${line}`),
        ]
      : [];
    return [
      ...failureLines(terminal, failure, names.length > 3 ? plural(names.length, 'client') : names.join(', ')),
      ...paste,
    ];
  });
}

function closingLine(
  run: Run,
  { landings, proofs, besides, plan }: Outcome,
  results: ClientResult[],
  exitCode: number,
): string {
  const { mode } = run.options;
  const changed = results.filter((result) => result.changes.some((change) => change.route)).length;
  if (run.problems.length > 0) {
    if (landings.length === 0) return 'Failed. Nothing was changed.';
    return `Failed in part. Only the changes listed above were made${run.problems.some((problem) => problem.landed) ? '' : '; what failed was left as it was'}.`;
  }
  if (mode === 'dry-run') return 'Dry run: nothing was changed or started.';
  if (results.some((result) => result.changes.some(({ action }) => action === 'edited'))) {
    return `Hand edits were left in place. ${mode === 'check' ? 'To repair them, run: mcprig migrate apply' : 'To go over them, add --force.'}`;
  }
  if (mode === 'check')
    return exitCode === exit.ok
      ? 'Everything matches.'
      : 'This machine differs from the manifest. To match it, run: mcprig setup';
  if (besides) return besides;
  if (exitCode === exit.differs) return 'Some findings need your decision; see above.';
  if (landings.length === 0) return plan.label === 'undo' && !plan.undoes ? 'Nothing to undo.' : 'Nothing to do.';
  const unverified = proofs.some((proof) => proof.status === 'unverified') ? ', not all verified' : '';
  return `Done: ${changed > 0 ? `${plural(changed, 'client')} changed` : `${plural(landings.length, 'file')} changed`}${unverified}.${plan.undoes ? '' : ' To take it back: mcprig undo'}`;
}

function mark(terminal: Terminal, status: Exclude<ClientResult['status'], 'failed'>): string {
  return status === 'skipped'
    ? terminal.paint('dim', '–')
    : status === 'differs'
      ? terminal.paint('yellow', '!')
      : terminal.paint('green', '✔');
}
