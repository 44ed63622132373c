import { currentHost } from './host/host.ts';

async function main(): Promise<void> {
  const host = currentHost(new AbortController().signal);
  const { runCli } = await import('./cli/program.ts');
  process.exitCode = await runCli(host, process.argv.slice(2));
}

void main();
