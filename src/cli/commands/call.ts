import { callTool, entriesToCall, resultText } from '../../commands/call.ts';
import { readTypedArguments } from '../../commands/call-arguments.ts';
import { isForeign } from '../../commands/trials.ts';
import { mapJsonTexts } from '../../formats/value.ts';
import { printable, withoutControls } from '../../formats/words.ts';
import { exit } from '../../host/failure.ts';
import type { Entry } from '../../inventory/scan.ts';
import { secretsOfEntry } from '../../launch/as-client.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import { createRedactor } from '../../pipeline/output.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { printNotes } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';
import { askToStart } from '../starting.ts';

const MAX_CHARACTERS = 65_536;

export async function call(invocation: Invocation, name: string, tool: string, words: string[]): Promise<number> {
  const { host, terminal } = invocation;
  const typed = readTypedArguments(words);
  const { value: context } = inspectingContext(host, readOptions(invocation, 'check'));
  const entries = await entriesToCall(context, name, tool);
  const entry = entries.find((each) => !isForeign(each)) ?? (entries[0] as Entry);
  const { value: result, diagnostics } = await callTool(
    context,
    entry,
    tool,
    typed,
    await askToStart(invocation, [entry]),
  );

  const hidden = createRedactor(host, () => secretsOfEntry(host, entry));
  const exitCode = result.isError === true ? exit.failed : exit.ok;
  if (terminal.json) {
    printDocument(terminal, exitCode, {
      server: name,
      tool,
      client: entry.client.id,
      result: mapJsonTexts(result, hidden),
      notes: printNotes(invocation, diagnostics),
    });
    return exitCode;
  }
  const text = hidden(withoutControls(resultText(result)));
  if (text !== '') terminal.print(text.slice(0, MAX_CHARACTERS).replace(/\n?$/, '\n'));
  if (text.length > MAX_CHARACTERS)
    terminal.complain(
      `The text is truncated after ${MAX_CHARACTERS} of ${text.length} characters. To print all of it, add --json.`,
    );
  terminal.complain(diagnostics.map(({ message }) => `${terminal.paint('yellow', '!')} ${message}`));
  if (exitCode !== exit.ok) terminal.complain(`${terminal.paint('red', '✖')} ${printable(tool)} reported an error.`);
  return exitCode;
}
