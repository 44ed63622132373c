import { buffer } from 'node:stream/consumers';
import { rotateWork } from '../engine/rotate.ts';
import { decode } from '../formats/encoding.ts';
import { interruption, usageFailure } from '../host/failure.ts';
import type { Invocation } from './flags.ts';
import { writingRun } from './options.ts';
import { runPipeline } from './pipeline.ts';

export async function setSecret(invocation: Invocation, server: string, key: string): Promise<number> {
  const { host, terminal, flags } = invocation;
  if (key.includes('='))
    throw usageFailure(
      "Give only the secret's name: a value on a command line is visible to others.",
      'Pipe the value in, or type it at the prompt.',
    );
  const readValue = async (): Promise<string> => {
    if (terminal.interactive)
      return (await import('./prompts.ts')).prompt(host, { type: 'password', message: `New ${key} for ${server}` });
    if (process.stdin.isTTY) throw usageFailure('There is no terminal to ask for the value in.', 'Pipe the value in.');
    host.signal.addEventListener('abort', () => process.stdin.destroy(interruption()));
    return decode(await buffer(process.stdin)).text.trimEnd();
  };
  const run = await writingRun(invocation);
  // Giving the value is the consent: there is no diff to look at.
  return runPipeline(
    { ...invocation, flags: { ...flags, yes: true } },
    run,
    await rotateWork(run, server, key, readValue),
  );
}
