import { bundlePath } from '../build/bundle.ts';
import { largeClaudeConfig, smallConfig } from './configs.ts';
import { bareNode, type Content, check, defaultPath, doctor, install, runTrue } from './jobs.ts';
import { type Figures, type Job, measure, quantile } from './measure.ts';
import { addMcp, binary, installMcp, mcprig } from './tools.ts';

interface Comparison {
  work: string;
  ours: Job;
  baseline: [name: string, job: Job];
  rounds: number;
}

/** The table of file edits and starts, each timed in turns with its baseline. */
export async function editRows(): Promise<string[][]> {
  const rows = [['Work', 'Binary', 'Baseline', 'Ratio', 'Spread', 'npm package']];
  for (const { work, ours, baseline, rounds } of comparisons()) {
    const onNode = { ...ours, argv: [process.execPath, '--', bundlePath, ...ours.argv.slice(1)] };
    const [own, other, npm] = (await measure([ours, baseline[1], onNode], rounds)) as [Figures, Figures, Figures];
    const ratios = ({ rounds }: Figures): number[] => rounds.map((time, at) => time / (other.rounds[at] as number));
    const at = (figures: Figures, share: number): string => quantile(ratios(figures), share).toFixed(2);
    rows.push([
      work,
      shown(own),
      `${baseline[0]}: ${shown(other)}`,
      at(own, 0.5),
      `${at(own, 0.25)}–${at(own, 0.75)}`,
      `${npm.milliseconds.toFixed(0)} ms, ratio ${at(npm, 0.5)}`,
    ]);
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

function comparisons(): Comparison[] {
  const claude = ['claude-code'];
  const all = Object.keys(mcprig.files);
  const [large, ascii] = [largeClaudeConfig(5e6), largeClaudeConfig(5e6).replace(/[^\0-~]/g, 'e')];
  const many = (work: string, content: Content): Comparison => ({
    work,
    ours: install(mcprig, all, content),
    baseline: ['add-mcp', install(addMcp, Object.keys(addMcp.files), content)],
    rounds: 41,
  });
  const big = (work: string, text: string): Comparison => ({
    work,
    ours: install(mcprig, claude, () => text),
    baseline: ['install-mcp', install(installMcp, claude, () => text)],
    rounds: 21,
  });
  return [
    {
      work: 'One server into one client',
      ours: install(mcprig, claude),
      baseline: ['add-mcp', install(addMcp, claude)],
      rounds: 41,
    },
    many(`Into ${all.length} clients`, smallConfig),
    many('The same, with no files yet', () => undefined),
    big('Into a 5 MB file, pure ASCII', ascii),
    big('The same, not ASCII', large),
    {
      work: '`setup --check`, 10 clients',
      ours: check(all.slice(0, 10)),
      baseline: ['`node -e 0`', bareNode],
      rounds: 41,
    },
    { work: '`--version`', ours: { argv: [binary, '--version'] }, baseline: ['`node -e 0`', bareNode], rounds: 41 },
    { work: '`run -- true`', ours: runTrue, baseline: ['`node -e 0`', bareNode], rounds: 41 },
  ];
}

function shown({ milliseconds, mebibytes }: Figures): string {
  return `${milliseconds.toFixed(0)} ms, ${mebibytes.toFixed(0)} MiB`;
}
