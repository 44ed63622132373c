import { buffer } from 'node:stream/consumers';
import { listSecrets } from '../../commands/secret-list.ts';
import { removeSecretOperation } from '../../commands/secret-remove.ts';
import { setSecretOperation } from '../../commands/secret-set.ts';
import { decode } from '../../formats/encoding.ts';
import { plural } from '../../formats/words.ts';
import { exit, usageFailure } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import { inspectingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions, standardInput } from '../options.ts';
import { runWriting } from '../pipeline.ts';
import { printNotes } from '../render/diagnostics.ts';
import { tableLines } from '../render/table.ts';
import { printDocument } from '../render/terminal.ts';
export function setSecret(
  invocation: Invocation<{ fromCommand?: boolean }>,
  server: string,
  key: string,
  command: string[],
): Promise<number> {
  const { host, terminal, flags } = invocation;
  if (key.includes('=') || (command.length > 0 && !flags.fromCommand))
    throw usageFailure(
      "Give only the secret's name: a value on a command line is visible to others.",
      'Pipe the value in, or type it at the prompt.',
    );
  if (flags.fromCommand && command.length === 0)
    throw usageFailure(
      '--from-command needs a command.',
      'Use: mcprig secret set SERVER KEY --from-command -- COMMAND [ARG...]',
    );
  const readValue = async (): Promise<string> => {
    if (terminal.interactive)
      return (await import('../prompts.ts')).prompt(host, { type: 'password', message: `New ${key} for ${server}` });
    if (process.stdin.isTTY) throw usageFailure('Cannot prompt without an interactive terminal.', 'Pipe the value in.');
    return decode(await buffer(standardInput(host))).text.trimEnd();
  };
  return runWriting(invocation, (context) =>
    setSecretOperation(context, server, key, flags.fromCommand ? command : readValue),
  );
}

export function removeSecret(
  invocation: Invocation<{ unused?: boolean }>,
  server: string,
  key: string | undefined,
): Promise<number> {
  return runWriting(invocation, (context) =>
    removeSecretOperation(context, { server, key, unused: invocation.flags.unused }),
  );
}

export async function secretList(invocation: Invocation): Promise<number> {
  const { host, terminal } = invocation;
  const start = inspectingContext(host, readOptions(invocation, 'check'));
  const { value: secrets, diagnostics } = await listSecrets(start.value);
  const usedBy = (ids: string[]): string =>
    ids.length > 2 ? plural(ids.length, 'client') : ids.join(', ') || 'no client';
  const rows = secrets.map(({ server, name, kind, clients, file, destinations }) => [
    server,
    name,
    kind,
    usedBy(clients),
    ...(terminal.verbose ? [destinations.join(', '), tilde(host, file)] : []),
  ]);
  terminal.say(
    rows.length > 0
      ? tableLines(
          terminal,
          ['SERVER', 'SECRET', 'KIND', 'USED BY', ...(terminal.verbose ? ['GIVEN FOR', 'FILE'] : [])],
          rows,
        )
      : 'No secrets are stored.',
  );
  if (secrets.some(({ clients }) => clients.length === 0))
    terminal.say('', 'To delete those that no client uses, run: mcprig secret remove SERVER --unused');
  const notes = printNotes(invocation, [...start.diagnostics, ...diagnostics]);
  if (terminal.json) printDocument(terminal, exit.ok, { secrets, notes });
  return exit.ok;
}
