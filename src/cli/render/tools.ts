import { clientById } from '../../clients/registry.ts';
import type { ClientTotal, ListedTool, ServerTools } from '../../commands/tools.ts';
import { groupBy, unique } from '../../formats/value.ts';
import { oneLine, plural, printable } from '../../formats/words.ts';
import { formatSignature } from '../../probe/parameters.ts';
import { tableLines } from './table.ts';
import type { Terminal } from './terminal.ts';

/** The most tools shown per server, unless `--verbose` is given. */
const SHOWN_TOOLS = 100;

/** The servers, then the clients, each with its tools and tokens. */
export function overviewLines(terminal: Terminal, servers: ServerTools[], totals: ClientTotal[]): string[] {
  const rows = servers.map(({ name, tools, tokens }) => {
    const count = (label: string, has: (tool: ListedTool) => boolean): string[] =>
      tools.some(has) ? [`${tools.filter(has).length} ${label}`] : [];
    const losing = unique(
      tools
        .flatMap(({ problems }) => problems.filter(({ code, isCertain }) => code === 'server-dropped' && isCertain))
        .map(({ client }) => client),
    );
    const notes = [
      ...count('hidden', ({ hiddenIn }) => hiddenIn.length > 0),
      ...count('dropped', ({ problems }) =>
        problems.some(({ code, isCertain }) => isCertain && code === 'tool-dropped'),
      ),
      ...count('at risk', ({ problems }) => problems.length > 0 && problems.every(({ isCertain }) => !isCertain)),
      ...(losing.length > 0 ? [`all dropped by ${joinClientNames(losing)}`] : []),
    ];
    return [name, figure(tools.length, 5), figure(tokens, 7), notes.join(', ')];
  });
  const header = ['TOOLS', ' TOKENS'];
  return [
    ...tableLines(terminal, ['SERVER', ...header, ''], rows),
    '',
    ...tableLines(
      terminal,
      ['CLIENT', ...header],
      totals.map(({ id, tools, tokens }) => [clientById(id).name, figure(tools, 5), figure(tokens, 7)]),
    ),
  ];
}

/** One server's tools, with the highest token cost first. */
export function toolLines(terminal: Terminal, { name, tools, tokens }: ServerTools): string[] {
  const shown = terminal.verbose ? tools : tools.slice(0, SHOWN_TOOLS);
  const lines = shown.flatMap((tool) => {
    const description = printable((tool.description ?? '').trim(), terminal.verbose ? 10_000 : 150);
    const problems = [
      ...groupBy(tool.problems, ({ code, reason, isCertain }) => `${code} ${reason} ${isCertain}`).values(),
    ].map((same) => {
      const { code, reason, fix, isCertain } = same[0] as ListedTool['problems'][number];
      const fate = `${code === 'server-dropped' ? 'The whole server' : 'It'} ${isCertain ? 'is' : 'may be'} dropped`;
      return `  ${terminal.paint('yellow', '!')} ${fate} in ${joinClientNames(same.map(({ client }) => client))}: ${printable(reason)}. ${fix}`;
    });
    return [
      `  ${formatSignature(tool)} ${terminal.paint('dim', `(${figure(tool.tokens)} tokens)`)}`,
      ...[
        ...(description ? [`  ${terminal.paint('dim', description)}`] : []),
        ...(tool.hiddenIn.length > 0 ? [`  – Hidden in ${joinClientNames(tool.hiddenIn)}.`] : []),
        ...problems,
      ].map((line) => `  ${line}`),
    ];
  });
  return [
    `${terminal.paint('bold', oneLine(name))}: ${plural(tools.length, 'tool')}, about ${figure(tokens)} tokens`,
    ...lines,
    ...(shown.length < tools.length
      ? [`  and ${tools.length - shown.length} smaller tools; to see all, add --verbose`]
      : []),
    '',
  ];
}

function joinClientNames(ids: string[]): string {
  return unique(ids)
    .map((id) => clientById(id).name)
    .join(', ');
}

function figure(count: number, width = 0): string {
  return count.toLocaleString('en').padStart(width);
}
