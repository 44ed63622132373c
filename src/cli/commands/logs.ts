import { clientById } from '../../clients/registry.ts';
import type { ClientLog } from '../../commands/logs.ts';
import { readLogs } from '../../commands/logs.ts';
import { quotePosix } from '../../formats/shell.ts';
import { oneLine } from '../../formats/words.ts';
import { exit } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { printNotes } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';

export async function logs(invocation: Invocation, name: string): Promise<number> {
  const { host, terminal } = invocation;
  const start = inspectingContext(host, readOptions(invocation, 'check'));
  const { value: all, diagnostics } = await readLogs(start.value, name);
  const namesOf = (some: ClientLog[]): string => some.map(({ client }) => clientById(client).name).join(', ');

  for (const each of all.filter(({ errors }) => errors.length > 0)) {
    terminal.say(terminal.paint('bold', namesOf([each])));
    for (const { time = '', text, file } of each.errors) {
      const when = Number.isNaN(Date.parse(time)) ? '' : `${new Date(time).toLocaleString('sv')}`;
      const head = [when, terminal.verbose ? tilde(host, file) : ''].filter(Boolean).join(' ');
      terminal.say(
        head ? `  ${terminal.paint('dim', head)}` : [],
        text.split('\n').map((line) => `  | ${line}`),
      );
    }
    terminal.say('');
  }
  const quiet = all.filter(({ log, errors }) => log === 'read' && errors.length === 0);
  const unknown = all.filter(({ log }) => log === 'unknown');
  terminal.say(
    quiet.length > 0 ? `No errors from ${oneLine(name)} are in the latest logs of ${namesOf(quiet)}.` : [],
    all.flatMap((each) =>
      each.hint
        ? [
            `${namesOf([each])} keeps no log of its errors that mcprig can read. ${each.hint.replace('NAME', () => oneLine(name))}`,
          ]
        : [],
    ),
    unknown.length > 0 ? `No log is known for ${namesOf(unknown)}.` : [],
    `To start the server now and see its output, run: mcprig doctor ${oneLine(quotePosix(name))} --probe-mcp`,
  );
  const notes = printNotes(invocation, [...start.diagnostics, ...diagnostics]);
  if (terminal.json) printDocument(terminal, exit.ok, { server: name, clients: all, notes });
  return exit.ok;
}
