import { groupBy } from '../../formats/value.ts';
import { oneLine } from '../../formats/words.ts';
import { tilde } from '../../host/host.ts';
import { kinds } from '../../kinds/registry.ts';
import type { Change, ClientResult, Result } from '../../pipeline/result.ts';
import type { Invocation } from '../flags.ts';
import { noteLine } from './diagnostics.ts';
import { explainSkippedChange, sign, verbs } from './wording.ts';

/** The report under `--verbose`: each client with its files, routes and backups. */
export function linesByClient(invocation: Invocation, { mode, changes, clients }: Result): string[] {
  const mark = sign(invocation.terminal, mode === 'apply' ? 'changed' : 'differs');
  return [
    ...changeLines(invocation, mode, changes).map((line) => `${mark} ${line}`),
    ...clients.flatMap((client) => clientLines(invocation, mode, client)),
  ];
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
    if (action === 'edited') return `${what} ${explainSkippedChange(left)}, and is left as it is`;
    if (mode === 'check') return `${verbs.check[action]}: ${what}`;
    const how = [route, backup && `backup: ${tilde(host, backup)}`].filter(Boolean).join('; ');
    return `${verbs[mode][action]} ${what}${how && terminal.paint('dim', ` (${how})`)}`;
  });
}

function treeRoot({ file, name }: Change): string {
  return file.slice(0, -name.length - 1);
}
