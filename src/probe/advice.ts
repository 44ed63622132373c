import { quotePosix } from '../formats/shell.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import type { Expanded } from '../launch/as-client.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import type { ProbeTarget } from './target.ts';

/** What the user must still do for an entry, whether or not its server answers. */
export function adviceOn(context: Context, { name, entry }: ProbeTarget, { launch, needs }: Expanded): Diagnostic[] {
  const { client } = entry;
  const advice: Diagnostic[] = [];
  if (entry.spec.disabled)
    advice.push(
      note(
        'todo',
        'switched-off',
        `"${name}" is switched off in this client. To use it, run: mcprig enable ${quotePosix(name)}`,
        client.id,
      ),
    );
  if (launch.transport !== 'stdio' && needs.length > 0) {
    const where =
      client.variablesAt ??
      (client.desktop ? `in your login environment, then restart ${client.name}` : 'in the shell that starts it');
    advice.push(note('todo', 'set-variable', `Set ${needs.join(', ')} ${where}.`, client.id));
  }
  if (entry.spec.launch.transport === 'stdio' && entry.spec.launch.command === 'mcprig' && !isOnPath(context))
    advice.push(
      note(
        'warn',
        'not-on-path',
        `${name} starts through \`mcprig\`, which is not on PATH. Each teammate needs it there.`,
      ),
    );
  return advice;
}

const isOnPath = memoize(({ host }: Context) => findProgram(host, 'mcprig', pathFolders(host)) !== undefined);
