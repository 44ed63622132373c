import { largeClaudeConfig } from './configs.ts';
import { bareNode, check, defaultPath, doctor, install, runTrue } from './jobs.ts';
import { type Figures, type Job, measure } from './measure.ts';
import { addMcp, installMcp, mcprig } from './tools.ts';

interface Target {
  work: string;
  ours: Job;
  baseline: [name: string, job: Job];
  /** The most that our time may be, as a multiple of the baseline's. */
  limit: number;
  inNoMoreMemory?: true;
  rounds: number;
}

/** The table of the speed targets, each timed in turns with its baseline. */
export async function targetRows(): Promise<string[][]> {
  const rows = [['Work', 'mcprig', 'Baseline', 'Its figures', 'Time ratio', 'Target', 'Met']];
  for (const { work, ours, baseline, limit, inNoMoreMemory, rounds } of targets()) {
    const [own, other] = (await measure([ours, baseline[1]], rounds)) as [Figures, Figures];
    const ratio = own.milliseconds / other.milliseconds;
    const met = ratio <= limit && (!inNoMoreMemory || own.mebibytes <= other.mebibytes);
    const target = `≤ ${limit}${inNoMoreMemory ? ', no more memory' : ''}`;
    rows.push([work, shown(own), baseline[0], shown(other), ratio.toFixed(2), target, met ? 'yes' : '**no**']);
  }
  return rows;
}

/** The table of the runs that start other programs. */
export async function defaultPathRows(): Promise<string[][]> {
  const both = ['claude-code', 'codex'];
  const jobs: Record<string, Job> = {
    '`add` with the probe, into Claude Code and Codex by file edits': defaultPath(both, false),
    '`add` with the probe, through `claude` and `codex`': defaultPath(both, true),
    '`doctor --probe-mcp`, 20 servers': doctor(20),
  };
  const figures = await measure(Object.values(jobs), 5);
  return [['Work', 'mcprig'], ...Object.keys(jobs).map((work, at) => [work, shown(figures[at] as Figures)])];
}

function targets(): Target[] {
  const claude = ['claude-code'];
  const all = Object.keys(mcprig.files);
  const [large, huge] = [largeClaudeConfig(5e6), largeClaudeConfig(50e6)];
  return [
    {
      work: 'One server into one client',
      ours: install(mcprig, claude),
      baseline: ['add-mcp', install(addMcp, claude)],
      limit: 0.7,
      rounds: 41,
    },
    {
      work: `One server into ${all.length} clients`,
      ours: install(mcprig, all),
      baseline: ['add-mcp', install(addMcp, Object.keys(addMcp.files))],
      limit: 0.8,
      rounds: 41,
    },
    {
      work: 'One server into a 5 MB Claude Code file',
      ours: install(mcprig, claude, () => large),
      baseline: ['install-mcp', install(installMcp, claude, () => large)],
      limit: 0.6,
      inNoMoreMemory: true,
      rounds: 21,
    },
    {
      work: 'The same at 50 MB',
      ours: install(mcprig, claude, () => huge),
      baseline: ['mcprig at 5 MB', install(mcprig, claude, () => large)],
      limit: 10,
      rounds: 7,
    },
    {
      work: '`setup --check`, 10 clients',
      ours: check(all.slice(0, 10)),
      baseline: ['`node -e 0`', bareNode],
      limit: 2,
      rounds: 41,
    },
    { work: '`run -- true`', ours: runTrue, baseline: ['`node -e 0`', bareNode], limit: 1.4, rounds: 41 },
  ];
}

function shown({ milliseconds, mebibytes }: Figures): string {
  return `${milliseconds.toFixed(0)} ms, ${mebibytes.toFixed(0)} MiB`;
}
