import { type Home, withHome } from './home.ts';

/** One command in one kind of home folder. */
export interface Job {
  argv: string[];
  programs?: Record<string, string>;
  /** Untimed. */
  prepare?(home: Home): Promise<void> | void;
  /** Throws unless the run did its work. */
  check?(home: Home, output: string): void;
}

export interface Figures {
  milliseconds: number;
  /** Each round's time, in their order. */
  rounds: number[];
  /** The peak resident size of the largest process. */
  mebibytes: number;
}

// Bash holds the clock, since starting a child costs Node some milliseconds that would pull every ratio towards 1.
const stopwatch = 'start=${EPOCHREALTIME/./}; "$@" || exit; echo "figure $((${EPOCHREALTIME/./} - start))"';
const timed = ['/bin/bash', '--norc', '-c', stopwatch, 'bash'];
const weighed = ['/usr/bin/time', '-f', 'figure %M'];

/** The medians of each job. The jobs take turns; the first rounds measure memory and warm the caches. */
export async function measure(jobs: Job[], rounds: number): Promise<Figures[]> {
  const kibibytes = await samplesOf(jobs, Math.min(3, Math.ceil(rounds / 5)), weighed);
  const microseconds = await samplesOf(jobs, rounds, timed);
  return microseconds.map((times, at) => ({
    milliseconds: median(times) / 1000,
    rounds: times.map((time) => time / 1000),
    mebibytes: median(kibibytes[at] as number[]) / 1024,
  }));
}

async function samplesOf(jobs: Job[], rounds: number, meter: string[]): Promise<number[][]> {
  const samples = jobs.map((): number[] => []);
  for (let turn = 0; turn < rounds * jobs.length; turn++) {
    // Each round starts one job later, so that none always follows the same other.
    const at = (turn + Math.floor(turn / jobs.length)) % jobs.length;
    samples[at]?.push(await sample(jobs[at] as Job, meter));
  }
  return samples;
}

export function median(samples: number[]): number {
  return quantile(samples, 0.5);
}

export function quantile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)] as number;
}

function sample({ argv, programs, prepare, check }: Job, meter: string[]): Promise<number> {
  return withHome(async (home) => {
    await prepare?.(home);
    const { exitCode, output } = await home.run([...meter, ...argv]);
    const figure = /figure (\d+)/.exec(output)?.[1];
    if (exitCode !== 0 || !figure) throw new Error(`${argv.join(' ')} exited with ${exitCode}:\n${output}`);
    check?.(home, output);
    return Number(figure);
  }, programs);
}
