import { findUpdates } from '../../commands/update.ts';
import { quotePosix } from '../../formats/shell.ts';
import type { Json } from '../../formats/value.ts';
import { unique, valueAt } from '../../formats/value.ts';
import { oneLine } from '../../formats/words.ts';
import { isError } from '../../host/diagnostic.ts';
import { exit, usageFailure } from '../../host/failure.ts';
import { writingContext } from '../../pipeline/context.ts';
import { jsonError } from '../../pipeline/document.ts';
import { createRedactor, forOutput } from '../../pipeline/output.ts';
import { plainText } from '../../sources/registry/record.ts';
import { searchRegistry } from '../../sources/registry/search.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { runPipeline } from '../pipeline.ts';
import { choose } from '../prompts.ts';
import { failureLines, printNotes } from '../render/diagnostics.ts';
import { tableLines } from '../render/table.ts';
import { printDocument } from '../render/terminal.ts';
import { widest } from '../render/width.ts';
import { add } from './add.ts';

const SHOWN = 30;

export async function search(invocation: Invocation, words: string[]): Promise<number> {
  const { host, terminal } = invocation;
  const text = words.join(' ').trim();
  if (text === '') throw usageFailure('There is nothing to search for.', 'Use: mcprig search TEXT');
  const { records, hasMore } = await searchRegistry(host, text);
  const servers = records.map(({ name, version, description, status }) => ({
    name: plainText(name),
    version: plainText(version),
    description: plainText(description),
    ...(status === 'deprecated' && { status }),
  }));
  if (terminal.json) printDocument(terminal, exit.ok, { servers, hasMore });
  if (servers.length === 0)
    terminal.say(
      hasMore
        ? `No name matches "${oneLine(text)}" in the first results; the registry has more. Try a more specific word.`
        : `The registry has no server with "${oneLine(text)}" in its name.`,
    );
  if (terminal.json || servers.length === 0) return exit.ok;

  const shown = terminal.interactive ? servers.slice(0, SHOWN) : servers;
  const rows = shown.map(({ name, version, description, status }) => [
    name,
    version,
    status ? `(${status}) ${description}` : description,
  ]);
  const table = tableLines(terminal, ['NAME', 'VERSION', 'DESCRIPTION'], rows);
  // A name is never truncated, since it shows who published the server.
  if (widest(table) <= terminal.columns) terminal.say(table);
  else
    terminal.say(
      rows.flatMap(([name = '', version, description]) => [
        `${terminal.paint('bold', name)}  ${version}`,
        `  ${description}`,
      ]),
    );
  terminal.say(
    '',
    hasMore || shown.length < servers.length ? ['There are more results. To narrow them down, use longer text.'] : [],
  );
  if (!terminal.interactive) {
    terminal.say('To install one, run: mcprig add NAME');
    return exit.ok;
  }
  const chosen = shown[(await choose(host, 'Install one?', ['No', ...shown.map(({ name }) => name)])) - 1];
  return chosen ? add(invocation, chosen.name, []) : exit.ok;
}

export async function update(invocation: Invocation<{ check?: boolean }>, names: string[]): Promise<number> {
  const { host, terminal, flags } = invocation;
  const { value: context, diagnostics: earlier } = await writingContext(
    host,
    readOptions(invocation, flags.check ? 'check' : undefined),
  );
  const { value: found, diagnostics } = await findUpdates(context, names);
  const { updates } = found;
  if (!flags.check && updates.length > 0) {
    const start = { value: context, diagnostics: [...earlier, ...diagnostics] };
    return runPipeline({ ...invocation, jsonFields: { updates } }, start, await found.operation());
  }

  const errors = forOutput(diagnostics.filter(isError), createRedactor(host));
  const exitCode =
    errors.length > 0
      ? exit.failed
      : updates.length > 0 || diagnostics.some((each) => each.exitCode)
        ? exit.differs
        : exit.ok;
  const rows = updates.map(({ name, source, current = '', latest = 'a new pack' }) => [name, current, latest, source]);
  terminal.say(rows.length > 0 ? tableLines(terminal, ['NAME', 'CURRENT', 'LATEST', 'FROM'], rows) : []);
  const notes = printNotes(invocation, [...earlier, ...diagnostics.filter((each) => !isError(each))]);
  terminal.complain(errors.flatMap((error) => failureLines(terminal, error)));
  if (terminal.json)
    printDocument(terminal, exitCode, {
      changed: false,
      updates,
      unpinned: unique(diagnostics.flatMap(({ details }) => valueAt(details as Json, ['unpinned']) ?? [])),
      notes,
      errors: errors.map(jsonError),
    });
  if (updates.length > 0)
    terminal.say(
      '',
      `To update, run: mcprig update ${flags.pin ? '--pin ' : ''}${names.map(quotePosix).join(' ')}`.trimEnd(),
    );
  else if (exitCode === exit.ok)
    terminal.say(flags.pin ? 'There is nothing to pin or install.' : 'Nothing newer was found.');
  return exitCode;
}
