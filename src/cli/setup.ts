import { setupWork } from '../engine/setup.ts';
import { setupLabel } from '../engine/state.ts';
import type { Invocation } from './flags.ts';
import { readingRun, writingRun } from './options.ts';
import { runPipeline } from './pipeline.ts';
import { findRequests } from './sources.ts';

interface SetupFlags {
  check?: boolean;
  probeMcp?: boolean;
  all?: boolean;
}

export async function setup(invocation: Invocation<SetupFlags>, manifest: string | undefined): Promise<number> {
  const { flags, host } = invocation;
  const run = flags.check ? readingRun(invocation, { probe: flags.probeMcp ?? false }) : await writingRun(invocation);
  const requests = await findRequests(invocation, run, manifest);
  const label = ['setup', ...requests.map((request) => setupLabel(host, request.setup))].join(' ');
  return runPipeline(invocation, run, setupWork(run, requests, label));
}
