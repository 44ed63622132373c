import { writeSync } from 'node:fs';
import { version } from '../package.json';
import { asFailure, exit } from './host/failure.ts';
import { currentHost, type Host } from './host/host.ts';
import { dropSudo } from './host/process.ts';
import { tryStat } from './host/read.ts';

async function main(): Promise<number> {
  const args = process.argv.slice(2);
  if (args.length === 1 && args[0] === '--version') {
    writeSync(1, `${version}\n`);
    return exit.ok;
  }
  const interrupt = new AbortController();
  const host = currentHost(interrupt.signal);
  // Every wrapped server starts through here, so `run` avoids loading the CLI modules.
  const isLauncher = (name: string): boolean => args[0] === name && !['-h', '--help'].includes(args[1] ?? '');
  if (isLauncher('run')) return launch('run', (warn) => runServer(host, args.slice(1), warn));

  if (host.env.SUDO_UID) dropSudo(tryStat(host.home));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    // The first signal lets a write finish or roll back. A second one exits at once, and the next run recovers.
    process.on(signal, () => (interrupt.signal.aborted ? process.exit(exit.interrupted) : interrupt.abort()));
  }
  // Open connections would keep the bridge running after its client has gone.
  if (isLauncher('bridge')) process.exit(await launch('bridge', (warn) => bridge(host, args.slice(1), warn)));
  return (await import('./cli/program.ts')).runCli(host, args);
}

type Warn = (text: string) => void;

async function runServer(host: Host, args: string[], warn: Warn): Promise<number> {
  const [{ runWrapped }, { parseWrapper }] = [await import('./launch/run.ts'), await import('./launch/wrapper.ts')];
  return runWrapped(host, parseWrapper(args), {
    warn,
    bind,
    inPlaceOf: async (at, id) => (await import('./resolve/team-secrets.ts')).secretsFromVariables(at, id, warn),
  });
}

async function bind(host: Host): Promise<void> {
  await (await import('./pipeline/bind-secrets.ts')).bindStoredSecrets(host);
}

async function bridge(host: Host, args: string[], warn: Warn): Promise<number> {
  const { runBridge } = await import('./bridge/start.ts');
  await runBridge(host, args, { input: process.stdin, output: process.stdout, warn }, bind);
  return exit.ok;
}

/** A launcher's standard output carries the MCP protocol, so its messages go to standard error. */
function launch(name: string, task: (warn: Warn) => Promise<number>): Promise<number> {
  const warn: Warn = (text) => void process.stderr.write(`mcprig ${name}: ${text}\n`);
  return task(warn).catch((error) => {
    const { message, fix, exitCode } = asFailure(error);
    warn(`${message} ${fix ?? ''}`);
    return exitCode;
  });
}

// If the event loop drains before main() finishes, the process must not exit with success.
process.exitCode = exit.failed;
void main().then((code) => {
  process.exitCode = code;
});
