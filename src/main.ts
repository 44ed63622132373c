import { asFailure, exit } from './host/failure.ts';
import { currentHost, type Host } from './host/host.ts';
import { dropSudo } from './host/process.ts';
import { statOf } from './host/read.ts';

async function main(): Promise<number> {
  const interrupt = new AbortController();
  const host = currentHost(interrupt.signal);
  const args = process.argv.slice(2);
  // Every wrapped server starts through here, so `run` loads nothing of the command line's machinery.
  if (args[0] === 'run' && !['-h', '--help'].includes(args[1] ?? '')) return runServer(host, args.slice(1));

  if (host.env.SUDO_UID) dropSudo(statOf(host.home));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    // The first signal lets a write finish or roll back. After a second, the next run does that.
    process.on(signal, () => (interrupt.signal.aborted ? process.exit(exit.interrupted) : interrupt.abort()));
  }
  return (await import('./cli/program.ts')).runCli(host, args);
}

async function runServer(host: Host, args: string[]): Promise<number> {
  const say = (text: string): void => void process.stderr.write(`mcprig run: ${text}\n`);
  try {
    const [{ runWrapped }, { parseWrapper }] = [await import('./launch/run.ts'), await import('./launch/wrapper.ts')];
    return await runWrapped(host, parseWrapper(args), say);
  } catch (error) {
    const { message, fix, exitCode } = asFailure(error);
    say(`${message} ${fix ?? ''}`);
    return exitCode;
  }
}

// If the event loop ever drained with the work unfinished, that must not pass for success.
process.exitCode = exit.failed;
void main().then((code) => {
  process.exitCode = code;
});
