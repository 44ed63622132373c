import { createInterface, type Interface } from 'node:readline';
import type { LoginChoices } from '../../commands/login.ts';
import { loginOperation, logoutOperation } from '../../commands/login.ts';
import { compact } from '../../formats/value.ts';
import { interruption, usageFailure } from '../../host/failure.ts';
import { type Host, variable } from '../../host/host.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';

interface LoginFlags {
  browser: boolean;
  clientId?: string;
  callbackPort?: string;
  clientSecret?: boolean;
  clientCredentials?: boolean;
}

export async function login(invocation: Invocation<LoginFlags>, name: string): Promise<number> {
  const { host, terminal, flags } = invocation;
  const callbackPort = flags.callbackPort === undefined ? undefined : Number(flags.callbackPort);
  if (callbackPort !== undefined && !(Number.isInteger(callbackPort) && callbackPort > 0 && callbackPort < 65_536))
    throw usageFailure(
      '--callback-port takes a number from 1 to 65535.',
      "Give the port of the client's redirect address.",
    );
  // With --json, standard output is reserved for the JSON document.
  const tell = (text: string): unknown => (terminal.json ? process.stderr.write(text) : terminal.print(text));
  const input = openLines(invocation);
  const visit: LoginChoices['visit'] = async (address, take) => {
    tell(`To log in, open this address${flags.browser ? ' if your browser does not open it' : ''}:\n\n${address}\n\n`);
    tell(
      'If that browser is on another machine, it ends on a page that does not load.\nPaste the address of that page here.\n\n',
    );
    if (flags.browser) void openInBrowser(host, address);
    for (let line = await input.next(); line !== undefined && !take(line); line = await input.next())
      if (line.trim()) tell('That is not the address for this login. Paste all of it, with its code and state.\n');
    input.close();
  };
  const choices: LoginChoices = {
    visit,
    settings: compact({ clientId: flags.clientId, callbackPort }),
    readSecret: flags.clientSecret ? () => readClientSecret(invocation, input) : undefined,
    isClientCredentials: flags.clientCredentials,
    onEnd: input.close,
  };
  return runWriting(invocation, (context) => loginOperation(context, name, choices));
}

interface Lines {
  /** Undefined at the end. */
  next: () => Promise<string | undefined>;
  close: () => void;
}

/** Reads standard input line by line. It is opened only on the first read, so that a prompt can come before. */
function openLines({ host, terminal }: Invocation): Lines {
  let reader: Interface | undefined;
  let lines: AsyncIterator<string> | undefined;
  return {
    async next() {
      if (process.stdin.isTTY && !terminal.interactive) return undefined;
      // A terminal's own line editing would cut a long address.
      reader ??= createInterface({
        input: process.stdin,
        output: terminal.interactive ? process.stdout : undefined,
        prompt: '',
        signal: host.signal,
      }).on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
      lines ??= reader[Symbol.asyncIterator]();
      return (await lines.next()).value;
    },
    close() {
      reader?.close();
      if (reader && !process.stdin.isTTY) process.stdin.destroy();
    },
  };
}

/** One line, or all the lines of a private key. */
async function readClientSecret({ host, terminal }: Invocation, input: Lines): Promise<string> {
  const ask = async (): Promise<string> =>
    (await import('../prompts.ts')).prompt(host, { type: 'password', message: "The client's secret" });
  const lines = [((await (terminal.interactive ? ask() : input.next())) ?? '').trim()];
  while (!terminal.interactive && lines[0]?.startsWith('-----BEGIN') && !lines.at(-1)?.includes('-----END'))
    lines.push((await input.next()) ?? '-----END');
  if (host.signal.aborted) throw interruption();
  if (lines[0] === '') throw usageFailure('The client secret is empty.', 'Type it at the prompt, or pipe it in.');
  return lines.join('\n');
}

export function logout(invocation: Invocation, name: string): Promise<number> {
  return runWriting(invocation, (context) => logoutOperation(context, name));
}

/** The address has been printed, so it does no harm if this fails. */
async function openInBrowser(host: Host, address: string): Promise<void> {
  const { execa } = await import('execa');
  const openers: Partial<Record<NodeJS.Platform, string[]>> = {
    darwin: ['open'],
    win32: ['rundll32', 'url.dll,FileProtocolHandler'],
  };
  const chosen = variable(host, 'BROWSER');
  const [program = '', ...args] = chosen ? [chosen] : (openers[host.platform] ?? ['xdg-open']);
  execa(program, [...args, address], { cwd: host.home, detached: true, stdio: 'ignore', reject: false }).unref();
}
