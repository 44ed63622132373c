// Terminal prompts, progress and output for the `memory` commands.

import { exit, Failure } from '../../host/failure.ts';
import type { Dialogue, Outcome } from '../../memory/memory.ts';
import type { Invocation } from '../flags.ts';
import { confirm, noConsent } from '../questions.ts';
import { printDocument } from '../render/terminal.ts';

const BAR_WIDTH = 30;

/** Runs a command that may ask for consent and draw a progress bar, and prints its outcome. */
export async function runWithDialogue(
  { host, terminal, flags }: Invocation,
  task: (dialogue: Dialogue) => Promise<Outcome | undefined>,
): Promise<void> {
  let plan: string[] = [];
  let bar = '';
  const outcome = await task({
    async agree(lines) {
      plan = lines;
      terminal.say(lines);
      if (flags.dryRun || flags.yes) return !flags.dryRun;
      if (terminal.interactive) return confirm(host, 'Go ahead?', false);
      throw noConsent();
    },
    progress(done, total) {
      const filled = '█'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '░');
      const next = `\r${filled} ${Math.floor((100 * done) / total)}%`;
      if (!terminal.interactive || next === bar) return;
      bar = next;
      terminal.print(bar);
    },
  }).finally(() => bar && terminal.print('\n'));

  if (!outcome && !flags.dryRun) throw new Failure('needs-consent', 'Declined. Nothing was changed.');
  terminal.say(outcome?.lines ?? 'Nothing was changed.');
  if (terminal.json) printDocument(terminal, exit.ok, { ...(outcome?.fields ?? { plan }), errors: [] });
}
