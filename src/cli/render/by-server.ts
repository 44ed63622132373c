import type { Client } from '../../clients/client.ts';
import { clientById } from '../../clients/registry.ts';
import { groupBy, unique, uniqueBy } from '../../formats/value.ts';
import { clientList, oneLine } from '../../formats/words.ts';
import type { Diagnostic } from '../../host/diagnostic.ts';
import { note } from '../../host/diagnostic.ts';
import { kinds } from '../../kinds/registry.ts';
import type { ChangeGroup } from '../../pipeline/change-groups.ts';
import { groupChanges } from '../../pipeline/change-groups.ts';
import type { Change, Result } from '../../pipeline/result.ts';
import { noteLine } from './diagnostics.ts';
import type { Terminal } from './terminal.ts';
import { explainSkippedChange, sign, verbs } from './wording.ts';

const prepositions: Partial<Record<ChangeGroup['verb'], string>> = { add: 'to', adopt: 'into', remove: 'from' };

/** The default report: one line for each change, listing the clients that it was made in. */
export function linesByServer(terminal: Terminal, { mode, changes, clients }: Result): string[] {
  const all: (Change & { client?: string })[] = [
    ...clients.flatMap(({ name, changes: own }) => own.map((each) => ({ ...each, client: name }))),
    ...changes,
  ];
  const [left, made] = [true, false].map((side) => all.filter(({ action }) => (action === 'edited') === side)) as [
    typeof all,
    typeof all,
  ];
  const main = made.filter(({ kind }) => !kinds[kind].auxiliary);
  const mark = sign(terminal, mode === 'apply' ? 'changed' : 'differs');
  const groups = groupChanges(main.length > 0 ? main : made.filter(({ kind }) => kind !== 'declaration'));
  const declared = unique(made.filter(({ kind }) => kind === 'declaration').map(({ name }) => name));
  const unchanged =
    all.length > 0 && mode !== 'check'
      ? []
      : clients.filter(({ status }) => status === 'unchanged').map(({ name }) => name);
  const notes = clients.flatMap(({ status, changes: own, notes: told }) =>
    status === 'failed' && own.length === 0 ? [] : told,
  );
  return [
    ...groups.map((group) => `${mark} ${describeGroup(terminal, mode, group)}`),
    ...(declared.length > 0
      ? [
          `${mark} ${mode === 'apply' ? 'Updated' : 'Would update'} the machine's file for ${oneLine(declared.join(', '))}.`,
        ]
      : []),
    ...[...groupBy(left, (each) => JSON.stringify(each.left)).values()].flatMap((same) =>
      groupChanges(same).map(
        ({ what, clients: names }) =>
          `${sign(terminal, 'differs')} ${terminal.paint('bold', what)}${names.length > 0 ? ` in ${clientList(names)}` : ''} ${explainSkippedChange(same[0]?.left)}, and is left as it is`,
      ),
    ),
    ...(unchanged.length > 0 ? [`${sign(terminal, 'unchanged')} Up to date: ${unchanged.join(', ')}`] : []),
    ...[
      ...groupNotes(notes.filter(({ code }) => code !== 'restart')),
      ...restartNotes(
        notes,
        groups.some((group) => group.clients.length > 0),
      ),
    ].map((each) => noteLine(terminal, each)),
  ];
}

function describeGroup(terminal: Terminal, mode: Result['mode'], { verb, what, kind, clients }: ChangeGroup): string {
  const switched = { apply: `switched ${verb}`, 'dry-run': `would switch ${verb}`, check: `should be ${verb}` }[mode];
  const stored =
    kind === 'secret' &&
    verb !== 'remove' &&
    { apply: 'stored privately', 'dry-run': 'would store privately', check: 'not stored' }[mode];
  const done = verb === 'off' || verb === 'on' ? switched : stored || verbs[mode][verb];
  const where = clients.length > 0 ? ` ${(mode !== 'check' && prepositions[verb]) || 'in'} ${clientList(clients)}` : '';
  return `${terminal.paint('bold', what)}: ${done}${where}`;
}

/** Merges identical notes from several clients into one. */
export function groupNotes(notes: Diagnostic[]): Diagnostic[] {
  return [...groupBy(notes, ({ level, message }) => `${level} ${message}`).values()].map((same) => {
    const first = same[0] as Diagnostic;
    const names = unique(same.flatMap(({ subject: { client } }) => (client ? [clientById(client).name] : [])));
    return names.length > 0 ? { ...first, message: `${clientList(names)}: ${first.message}` } : first;
  });
}

/** One restart note for all clients. A client that could overwrite the change while open keeps its own note. */
function restartNotes(notes: Diagnostic[], areNamedAbove: boolean): Diagnostic[] {
  const restarts = uniqueBy(
    notes.filter(({ code }) => code === 'restart'),
    ({ subject }) => subject.client ?? '',
  );
  const clientOf = ({ subject }: Diagnostic): Client => clientById(subject.client as string);
  const special = restarts.filter((each) => restarts.length === 1 || clientOf(each).savesOverEdits);
  const names = restarts.filter((each) => !special.includes(each)).map((each) => clientOf(each).name);
  return [
    ...(names.length > 0
      ? [note('todo', 'restart', `Restart ${names.length > 4 && areNamedAbove ? 'those clients' : names.join(', ')}.`)]
      : []),
    ...special,
  ];
}
