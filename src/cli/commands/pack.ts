import { type PackRequest, writePack } from '../../distribute/pack.ts';
import { plural } from '../../formats/words.ts';
import { exit } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import type { Invocation } from '../flags.ts';
import { noteLine } from '../render/diagnostics.ts';
import { printDocument } from '../render/terminal.ts';

export async function pack({ host, terminal, flags }: Invocation<PackRequest>, manifest: string): Promise<number> {
  const packed = await writePack(host, manifest, flags);
  if (terminal.json) printDocument(terminal, exit.ok, packed);
  terminal.complain(...packed.warnings.map((text) => noteLine(terminal, { level: 'warn', message: text })));
  const wrote = `Wrote ${plural(packed.files.length, 'file')} to ${tilde(host, packed.out)}.`;
  terminal.say(`${terminal.paint('green', '✔')} ${wrote} Upload them to that address, and your users run:`);
  // Not wrapped, so that the lines can be copied.
  if (!terminal.json) terminal.print(packed.commands.map((line) => `  ${line}\n`).join(''));
  return exit.ok;
}
