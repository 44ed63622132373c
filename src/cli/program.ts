import { Command } from 'commander';
import { version } from '../../package.json';
import type { Host } from '../host/host.ts';

export async function runCli(_host: Host, args: string[]): Promise<number> {
  await new Command('mcprig').version(version).parseAsync(args, { from: 'user' });
  return 0;
}
