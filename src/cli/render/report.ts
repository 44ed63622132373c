import { clientById } from '../../clients/registry.ts';
import { groupBy, unique } from '../../formats/value.ts';
import { clientList, oneLine, plural } from '../../formats/words.ts';
import { type Diagnostic, isError, note } from '../../host/diagnostic.ts';
import { exit } from '../../host/failure.ts';
import { resultDocument } from '../../pipeline/document.ts';
import type { Result } from '../../pipeline/result.ts';
import type { ProbeResult } from '../../probe/target.ts';
import type { Invocation } from '../flags.ts';
import { linesByClient } from './by-client.ts';
import { groupNotes, linesByServer } from './by-server.ts';
import { failureLines, noteLine } from './diagnostics.ts';
import { printDocument, type Terminal } from './terminal.ts';
import { sign } from './wording.ts';

/** Prints a run's result, and returns its exit code. */
export function report(invocation: Invocation, result: Result): number {
  const { terminal } = invocation;
  const { exitCode, clients, changes, notes, errors, probes } = result;
  if (terminal.json) {
    printDocument(terminal, exitCode, { ...resultDocument(result), ...invocation.jsonFields });
    return exitCode;
  }

  const byServer = groupBy(probes, ({ server }) => server);
  terminal.say([
    ...probes.flatMap((probe) => probeLines(terminal, probe, (byServer.get(probe.server)?.length ?? 0) > 1)),
    ...(terminal.verbose ? linesByClient(invocation, result) : linesByServer(terminal, result)),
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
  const notes = groupNotes(diagnostics.filter(({ level }) => level === 'warn' || level === 'info'));
  const errors = diagnostics.filter(isError);
  const failed = clientNames(errors);
  const unowned = unique(errors.flatMap(({ subject, message }) => (subject.client ? [] : message.split('\n', 1))));
  notes.push(...unowned.map((message) => note('warn', 'blocked', `Left out: ${message}`)));
  const leftOut = {
    level: 'warn',
    message: `Left out because of an error, shown at the end: ${failed.join(', ')}.`,
  } as const;
  return [...notes, ...(failed.length > 0 ? [leftOut] : [])].map((each) => noteLine(terminal, each));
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
      ...failureLines(terminal, error, clientList(names)),
      ...(paste ? ['  Or merge this into the file by hand:', ...paste] : []),
    ];
  });
}

function clientNames(diagnostics: Diagnostic[]): string[] {
  return unique(diagnostics.flatMap(({ subject: { client } }) => (client ? [clientById(client).name] : [])));
}

function closingLine(result: Result): string {
  const { mode, exitCode, errors, clients, changes, filesWritten, probes, notes, closing, undid } = result;
  if (errors.length > 0) {
    if (filesWritten === 0) return 'Failed. Nothing was changed.';
    return `Partly failed. Only the changes listed above were made${errors.some(({ code }) => code === 'overwritten') ? '' : '; what failed was left as it was'}.${undid ? '' : ' To revert: mcprig undo'}`;
  }
  if (mode === 'dry-run') return 'Dry run: nothing was changed or started.';
  const left = [...changes, ...clients.flatMap((client) => client.changes)].filter(({ action }) => action === 'edited');
  if (left.some((change) => change.left?.cause === 'lost-journal'))
    return 'Some entries were left in place. To remove them completely, add --force.';
  if (left.some((change) => change.left?.cause === 'erased-secret'))
    return 'Some entries were left in place. To restore them with a placeholder for the secret, add --force.';
  if (left.length > 0 && left.every((change) => change.left?.cause === 'own-value'))
    return 'Your own settings were left in place. Add the items by hand, or replace your lists with: mcprig setup --force';
  if (left.length > 0) {
    const canRepair = mode === 'check' && left.every((change) => change.left?.cause === 'changed');
    return `Hand edits were left in place. ${canRepair ? 'To repair them, run: mcprig doctor --fix' : `To overwrite them, ${mode === 'check' ? 'run: mcprig setup' : 'add'} --force${mode === 'check' ? '' : '.'}`}`;
  }
  if (mode === 'check') return checkVerdict(result);
  if (exitCode === exit.differs && !closing)
    return `${filesWritten > 0 ? 'The rest is done. ' : ''}Some findings need your decision; see above.`;
  if (closing) return closing;
  if (filesWritten === 0 && notes.some(({ code }) => code === 'installed')) return 'Done: no file had to change.';
  if (filesWritten === 0) return undid === false ? 'Nothing to undo.' : 'Nothing to do.';
  const changed = clients.filter((client) => client.changes.some(({ route }) => route)).length;
  const unverified = probes.some(({ status }) => status === 'unverified') ? ', not all verified' : '';
  return `Done: ${changed > 0 ? plural(changed, 'client') : plural(filesWritten, 'file')} changed${unverified}.${undid ? '' : ' To revert: mcprig undo'}`;
}

function checkVerdict({ exitCode, clients, changes, notes, isShared }: Result): string {
  if (exitCode === exit.ok)
    return notes.some(({ code }) => code === 'missing-input')
      ? 'The files match, but a secret is missing; see above.'
      : 'Everything matches.';
  const findings = [notes, ...clients.map((client) => client.notes)].flat().filter((each) => each.exitCode);
  const hasChanges = changes.length > 0 || clients.some((client) => client.changes.length > 0);
  const isForUser = !hasChanges && findings.length > 0 && findings.every(({ level }) => level === 'todo');
  if (isForUser) return 'The files match, but some steps are left for you; see above.';
  return isShared
    ? "The project's files differ from the manifest. In your checkout, run `mcprig setup`, and commit what it changes."
    : 'This machine differs from the manifest. To match it, run the command again without --check.';
}
