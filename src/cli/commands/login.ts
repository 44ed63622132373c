import { loginOperation, logoutOperation } from '../../commands/login.ts';
import { type Host, variable } from '../../host/host.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';

export function login(invocation: Invocation<{ browser: boolean }>, name: string): Promise<number> {
  const { host, terminal, flags } = invocation;
  const visit = (address: string): void => {
    const text = `To log in, open this address${flags.browser ? ', if no browser does' : ''}:\n\n${address}\n\n`;
    // Standard output is the JSON document's.
    if (terminal.json) process.stderr.write(text);
    else terminal.print(text);
    if (flags.browser) void openInBrowser(host, address);
  };
  return runWriting(invocation, (context) => loginOperation(context, name, visit));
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
