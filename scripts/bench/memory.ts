// Times the memory server of dist/mcprig beside @modelcontextprotocol/server-memory, as a client sees them over stdio.
// Exits 1 if a target is missed.
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { cleanUp, range, root, scratch, start } from './memory-client.ts';

const SMALL = 10_000;
const LARGE = 100_000;
const WARM_UP = 20;
const ROUNDS = 200;
const TURN = 10;

interface Contender {
  fill(count: number): Promise<void>;
  store(number: number): Promise<unknown>;
  /** Resolves to the number of hits. */
  search(query: string): Promise<number>;
}

type Operation = (contender: Contender, round: number) => Promise<unknown>;

async function main(): Promise<void> {
  const contenders = [await peer(), await mcprig('small'), await mcprig('large')];
  console.error('Storing the memories; this takes a few minutes.');
  for (const [index, count] of [SMALL, SMALL, LARGE].entries()) await contenders[index]?.fill(count);

  const search = async (contender: Contender, query: string): Promise<void> => {
    if ((await contender.search(query)) === 0) throw new Error(`Nothing was found for "${query}".`);
  };
  const selective = await medians(contenders, (contender, round) => search(contender, ticket((round * 37) % SMALL)));
  const common = await medians(contenders, (contender, round) => search(contender, topic(round)));
  const store = await medians(contenders, (contender, round) => contender.store(LARGE + round));

  console.log(`${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}, Node ${process.version}`);
  console.log(`Median of ${ROUNDS} calls, in turns of ${TURN}, in ms\n`);
  console.log('| Call | server-memory, 10,000 | mcprig, 10,000 | Times faster | mcprig, 100,000 | Times slower |');
  console.log('|---|---|---|---|---|---|');
  const rows = { store, 'search, a word in one memory': selective, 'search, a word in a tenth of them': common };
  for (const [name, { theirs, small, large }] of Object.entries(rows)) {
    const cells = [theirs, small, theirs / small, large, large / small].map((figure) => figure.toFixed(1));
    console.log(`| ${name} | ${cells.join(' | ')} |`);
  }

  const targets: [string, boolean][] = [
    ['store at least 5 times faster', store.theirs >= 5 * store.small],
    ['search at least 5 times faster', [selective, common].every(({ theirs, small }) => theirs >= 5 * small)],
    ['a selective search under 3 times slower at 100,000', selective.large < 3 * selective.small],
  ];
  console.log(`\n${targets.map(([target, met]) => `${met ? 'Met' : 'MISSED'}: ${target}`).join('\n')}`);
  if (targets.some(([, met]) => !met)) process.exitCode = 1;
}

/**
 * The contenders take turns, so that a busy machine slows all alike. A turn is several calls, because the first one
 * also waits for what the contender before it left to the disk.
 */
async function medians(
  contenders: Contender[],
  operation: Operation,
): Promise<{ theirs: number; small: number; large: number }> {
  const runs = contenders.map((contender) => ({ contender, times: [] as number[] }));
  for (let first = 0; first < WARM_UP + ROUNDS; first += TURN) {
    for (const { contender, times } of runs) {
      for (const round of range(first, TURN)) {
        const start = performance.now();
        await operation(contender, round);
        if (round >= WARM_UP) times.push(performance.now() - start);
      }
    }
  }
  const [theirs = NaN, small = NaN, large = NaN] = runs.map(({ times }) => times.sort((a, b) => a - b)[ROUNDS / 2]);
  return { theirs, small, large };
}

async function mcprig(name: string): Promise<Contender> {
  const { call } = await start(name, join(root, 'dist', 'mcprig'), ['memory', 'serve']);
  const store = (number: number): Promise<unknown> => call('store', { content: memory(number) });
  return {
    store,
    search: async (query) => (await call('search', { query })).results?.length ?? 0,
    // One call each, as in use: a bulk load would leave a tidier index.
    fill: async (count) => {
      for (let done = 0; done < count; done += 50) await Promise.all(range(done, 50).map(store));
    },
  };
}

async function peer(): Promise<Contender> {
  const script = join(root, 'node_modules', '@modelcontextprotocol', 'server-memory', 'dist', 'index.js');
  const { call } = await start('peer', process.execPath, [script], { MEMORY_FILE_PATH: join(scratch, 'peer.jsonl') });
  const create = (numbers: number[]): Promise<unknown> =>
    call('create_entities', {
      entities: numbers.map((number) => ({ name: `m${number}`, entityType: 'note', observations: [memory(number)] })),
    });
  return {
    store: (number) => create([number]),
    search: async (query) => (await call('search_nodes', { query })).entities?.length ?? 0,
    fill: async (count) => {
      for (let done = 0; done < count; done += 1000) await create(range(done, 1000));
    },
  };
}

/** About 170 characters: one of ten topics, a word of its own, and twenty from a skewed vocabulary of 5,000. */
function memory(number: number): string {
  const words = range(number * 20, 20).map((seed) => `word${Math.floor(5000 ** ((seed * Math.SQRT2) % 1))}`);
  return `${topic(number)} ${ticket(number)}: ${words.join(' ')}`;
}

function topic(number: number): string {
  return `topic${number % 10}`;
}

function ticket(number: number): string {
  return `ticket${String(number).padStart(6, '0')}`;
}

try {
  await main();
} finally {
  await cleanUp();
}
