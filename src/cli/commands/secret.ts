import { buffer } from 'node:stream/consumers';
import { writingContext } from '../../api/operation.ts';
import { setSecretOperation } from '../../api/secret.ts';
import { decode } from '../../formats/encoding.ts';
import { usageFailure } from '../../host/failure.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf, standardInput } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function setSecret(invocation: Invocation, server: string, key: string): Promise<number> {
  const { host, terminal } = invocation;
  if (key.includes('='))
    throw usageFailure(
      "Give only the secret's name: a value on a command line is visible to others.",
      'Pipe the value in, or type it at the prompt.',
    );
  const readValue = async (): Promise<string> => {
    if (terminal.interactive)
      return (await import('../prompts.ts')).prompt(host, { type: 'password', message: `New ${key} for ${server}` });
    if (process.stdin.isTTY) throw usageFailure('There is no terminal to ask for the value in.', 'Pipe the value in.');
    return decode(await buffer(standardInput(host))).text.trimEnd();
  };
  const start = await writingContext(host, optionsOf(invocation));
  // Giving the value is the consent: there is no diff to look at.
  return runPipeline(
    { ...invocation, consented: true },
    start,
    await setSecretOperation(start.value, server, key, readValue),
  );
}
