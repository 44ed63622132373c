import { clientById } from '../../clients/registry.ts';
import { groupBy, unique } from '../../formats/value.ts';
import { oneLine, plural } from '../../formats/words.ts';
import { type Diagnostic, isError } from '../../host/diagnostic.ts';
import { exit } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import { kinds } from '../../kinds/registry.ts';
import { resultDocument } from '../../pipeline/document.ts';
import type { Change, ClientResult, Result } from '../../pipeline/result.ts';
import type { ProbeResult } from '../../probe/target.ts';
import type { Action } from '../../store/step.ts';
import type { Invocation } from '../flags.ts';
import { failureLines, noteLine } from './diagnostics.ts';
import { printDocument, type Terminal } from './terminal.ts';

const verbs: Record<Result['mode'], Partial<Record<Action, string>>> = {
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
export function report(invocation: Invocation, result: Result): number {
  const { terminal } = invocation;
  const { mode, exitCode, clients, changes, notes, errors, probes } = result;
  if (terminal.json) {
    printDocument(terminal, exitCode, { ...resultDocument(result), ...invocation.jsonFields });
    return exitCode;
  }

  const byServer = groupBy(probes, ({ server }) => server);
  terminal.say([
    ...probes.flatMap((probe) => probeLines(terminal, probe, (byServer.get(probe.server)?.length ?? 0) > 1)),
    ...changeLines(invocation, mode, changes).map(
      (line) => `${sign(terminal, mode === 'apply' ? 'changed' : 'differs')} ${line}`,
    ),
    ...clients.flatMap((client) => clientLines(invocation, mode, client)),
    ...notes.map((each) => noteLine(terminal, each)),
  ]);
  terminal.complain(errorLines(terminal, errors));
  const closing = closingLine(result);
  if (errors.length > 0) terminal.complain('', terminal.paint('red', closing));
  else terminal.say(clients.length + notes.length + changes.length > 0 ? [''] : [], terminal.paint('bold', closing));
  return exitCode;
}

/** What the user should know before agreeing: what is left out or has failed, and where secrets come from. */
export function caveatLines(terminal: Terminal, diagnostics: Diagnostic[]): string[] {
  const named = ({ subject: { client }, message }: Diagnostic): string =>
    client ? `${clientById(client).name}: ${message}` : message;
  const notes = diagnostics
    .filter(({ level }) => level === 'warn' || level === 'info')
    .map((each) => ({ ...each, message: named(each) }));
  const failed = clientNames(diagnostics.filter(isError));
  const leftOut = {
    level: 'warn',
    message: `Left out because of an error, shown at the end: ${failed.join(', ')}.`,
  } as const;
  return [...notes, ...(failed.length > 0 ? [leftOut] : [])].map((each) => noteLine(terminal, each));
}

function clientLines(
  invocation: Invocation,
  mode: Result['mode'],
  { name, status, changes, notes }: ClientResult,
): string[] {
  const { terminal } = invocation;
  if (status === 'failed' && changes.length === 0) return [];
  if (status === 'skipped')
    return [
      `${sign(terminal, status)} ${name}: skipped: ${notes[0]?.message ?? ''}`,
      ...notes.slice(1).map((each) => `  ${noteLine(terminal, each)}`),
    ];
  const [first = 'up to date', ...rest] = changeLines(invocation, mode, changes);
  return [
    `${sign(terminal, status === 'failed' ? 'differs' : status)} ${terminal.paint('bold', name)}: ${first}`,
    ...[...rest, ...notes.map((each) => noteLine(terminal, each))].map((line) => `  ${line}`),
  ];
}

function changeLines({ host, terminal }: Invocation, mode: Result['mode'], changes: Change[]): string[] {
  const byTree = changes.map((change) =>
    kinds[change.kind].isTree && !change.left ? { ...change, file: treeRoot(change), route: undefined } : change,
  );
  return [
    ...groupBy(
      byTree,
      ({ action, file, route, left }) => `${action} ${file} ${route} ${JSON.stringify(left)}`,
    ).values(),
  ].map((group) => {
    const { action, file, route, backup, left } = group[0] as Change;
    const names = [...groupBy(group, ({ kind }) => kind).values()].map((own) =>
      kinds[(own[0] as Change).kind].label(own.map(({ name }) => name)),
    );
    const what = oneLine(`${names.join(', ')} in ${tilde(host, file)}`);
    if (action === 'edited') return `${what} ${whyLeft(left)}, and is left as it is`;
    if (mode === 'check') return `${verbs.check[action]}: ${what}`;
    const how = [route, terminal.verbose && backup && `backup: ${tilde(host, backup)}`].filter(Boolean).join('; ');
    return `${verbs[mode][action]} ${what}${how && terminal.paint('dim', ` (${how})`)}`;
  });
}

function treeRoot({ file, name }: Change): string {
  return file.slice(0, -name.length - 1);
}

function whyLeft(left: Change['left']): string {
  if (left?.cause === 'lost-journal')
    return 'cannot be restored to what it was before mcprig, since the journal of that run is lost';
  if (left?.cause === 'erased-secret') return 'cannot be put back, since it held a secret that has been deleted';
  if (left?.cause === 'own-value') return 'is left, since you have a different list there';
  return left?.cause === 'added'
    ? `was edited by hand (you added ${oneLine(left.keys.join(', '))})`
    : 'was edited by hand';
}

function probeLines(
  terminal: Terminal,
  { server, clients, status, detail }: ProbeResult,
  isOneOfSeveral: boolean,
): string[] {
  if (status === 'failed') return [];
  const name = terminal.paint('bold', oneLine(server)) + (isOneOfSeveral ? ` (${clients.join(', ')})` : '');
  return [
    status === 'verified'
      ? `${sign(terminal, 'changed')} ${name} ${detail}`
      : `${sign(terminal, 'differs')} ${name} is unverified: ${detail}`,
  ];
}

/** One message for an error that several clients share. */
function errorLines(terminal: Terminal, errors: Diagnostic[]): string[] {
  return [...groupBy(errors, ({ message }) => message).values()].flatMap((group) => {
    const error = group[0] as Diagnostic;
    const names = clientNames(group);
    const paste = error.snippet
      ?.trimEnd()
      .split('\n')
      .map((line) => `    ${line}`);
    return [
      ...failureLines(terminal, error, names.length > 3 ? plural(names.length, 'client') : names.join(', ')),
      ...(paste ? ['  Or merge this into the file by hand:', ...paste] : []),
    ];
  });
}

function clientNames(diagnostics: Diagnostic[]): string[] {
  return unique(diagnostics.flatMap(({ subject: { client } }) => (client ? [clientById(client).name] : [])));
}

function closingLine({
  mode,
  exitCode,
  errors,
  clients,
  changes,
  filesWritten,
  probes,
  closing,
  undid,
}: Result): string {
  if (errors.length > 0) {
    if (filesWritten === 0) return 'Failed. Nothing was changed.';
    return `Failed in part. Only the changes listed above were made${errors.some(({ code }) => code === 'overwritten') ? '' : '; what failed was left as it was'}.${undid ? '' : ' To take them back: mcprig undo'}`;
  }
  if (mode === 'dry-run') return 'Dry run: nothing was changed or started.';
  const left = [...changes, ...clients.flatMap((client) => client.changes)].filter(({ action }) => action === 'edited');
  if (left.some((change) => change.left?.cause === 'lost-journal'))
    return 'Some entries were left in place. To take them out whole, add --force.';
  if (left.some((change) => change.left?.cause === 'erased-secret'))
    return 'Some entries were left in place. To put them back with a placeholder for the secret, add --force.';
  if (left.length > 0 && left.every((change) => change.left?.cause === 'own-value'))
    return 'Your own settings were left in place. Add the items by hand, or replace your lists with: mcprig setup --force';
  if (left.length > 0) {
    const canRepair = mode === 'check' && left.every((change) => change.left?.cause === 'changed');
    return `Hand edits were left in place. ${canRepair ? 'To repair them, run: mcprig migrate apply' : `To overwrite them, ${mode === 'check' ? 'run: mcprig setup' : 'add'} --force${mode === 'check' ? '' : '.'}`}`;
  }
  if (mode === 'check')
    return exitCode === exit.ok
      ? 'Everything matches.'
      : 'This machine differs from the manifest. To match it, run the command again without --check.';
  if (exitCode === exit.differs && !closing)
    return `${filesWritten > 0 ? 'The rest is done. ' : ''}Some findings need your decision; see above.`;
  if (closing) return closing;
  if (filesWritten === 0) return undid === false ? 'Nothing to undo.' : 'Nothing to do.';
  const changed = clients.filter((client) => client.changes.some(({ route }) => route)).length;
  const unverified = probes.some(({ status }) => status === 'unverified') ? ', not all verified' : '';
  return `Done: ${changed > 0 ? plural(changed, 'client') : plural(filesWritten, 'file')} changed${unverified}.${undid ? '' : ' To take it back: mcprig undo'}`;
}

function sign(terminal: Terminal, status: Exclude<ClientResult['status'], 'failed'>): string {
  if (status === 'skipped') return terminal.paint('dim', '–');
  return status === 'differs' ? terminal.paint('yellow', '!') : terminal.paint('green', '✔');
}
