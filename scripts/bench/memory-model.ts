// Measures search by meaning in dist/mcprig: its recall on labelled data, its speed and its memory. Needs Linux.
// Usage: npm run bench:memory-model -- DATA.json [MODEL_FOLDER]. Exits 1 if a target is missed.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout } from 'node:timers/promises';
import { networkVariables } from '../../src/host/network.ts';
import { extractTerms } from '../../src/memory/words.ts';
import { cleanUp, range, root, type Server, scratch, start } from './memory-client.ts';

interface Conversation {
  turns: Record<string, string>;
  questions: { question: string; evidence: string[] }[];
}

/** A conversation as it was stored: its workspace, and each turn's memory id. */
type Stored = Conversation & { workspace: string; ids: Map<string, string> };

const ROUNDS = 100;
const RECALL_TARGET = 0.65;
const searchTargets = new Map([
  [10_000, 50],
  [100_000, 250],
]);
const binary = join(root, 'dist', 'mcprig');
const home = join(scratch, 'home');
const serve = (): Promise<Server> => start('home', binary, ['memory', 'serve']);

async function main(data: Conversation[], folder: string[]): Promise<void> {
  const server = await serve();
  const stored = await storeAll(server, data);
  const keyword = await recall(server, stored);
  const job = installModel(folder);
  const embedding = await timed(() => finished(server, job));
  const fused = await recall(server, stored);
  await server.close();

  const questions = data.flatMap(({ questions }) => questions.map(({ question }) => question));
  const turns = data.flatMap(({ turns }) => Object.values(turns));
  console.log(`${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}, Node ${process.version}\n`);
  for (const [name, shares] of Object.entries({ keyword, 'keyword and meaning': fused })) {
    const each = shares.map((one) => mean(one).toFixed(3)).join(', ');
    console.log(
      `Recall at 10 of ${questions.length} questions, by ${name}: ${mean(shares.flat()).toFixed(3)} (${each})`,
    );
  }
  console.log(`The job embedded ${turns.length} memories in ${(embedding / 1000).toFixed(0)} s.\n`);

  const targets: [string, boolean][] = [[`recall of at least ${RECALL_TARGET}`, mean(fused.flat()) >= RECALL_TARGET]];
  console.log(
    '| Memories | Handshake, ms | First search | Search, median | 95th percentile | Store, median | Peak MiB |',
  );
  console.log('|---|---|---|---|---|---|---|');
  for (const [size, target] of searchTargets) {
    fill(size, turns.length);
    targets.push([`a search under ${target} ms at ${size}`, (await printSpeed(size, questions, turns)) < target]);
  }
  console.log(`\n${targets.map(([target, met]) => `${met ? 'Met' : 'MISSED'}: ${target}`).join('\n')}`);
  if (targets.some(([, met]) => !met)) process.exitCode = 1;
}

async function storeAll({ call }: Server, data: Conversation[]): Promise<Stored[]> {
  const stored = data.map((each, at): Stored => ({ ...each, workspace: join(home, `project${at}`), ids: new Map() }));
  for (const { turns, workspace, ids } of stored) {
    mkdirSync(workspace);
    for (const [turn, content] of Object.entries(turns)) {
      ids.set(turn, (await call<{ id: string }>('store', { content, workspace })).id);
    }
  }
  return stored;
}

/** For each conversation and question, the share of its evidence among the first ten results. */
async function recall({ call }: Server, stored: Stored[]): Promise<number[][]> {
  const all: number[][] = [];
  for (const { questions, workspace, ids } of stored) {
    const shares: number[] = [];
    for (const { question: query, evidence } of questions) {
      const { results } = await call<{ results: { id: string }[] }>('search', { query, workspace, limit: 10 });
      shares.push(evidence.filter((turn) => results.some(({ id }) => id === ids.get(turn))).length / evidence.length);
    }
    all.push(shares);
  }
  return all;
}

/** Returns the id of the job that embeds what is stored. */
function installModel(folder: string[]): string {
  const network = Object.entries(process.env).filter(([name]) => networkVariables.test(name) || name === 'HF_ENDPOINT');
  const env = { ...Object.fromEntries(network), HOME: home, PATH: home };
  const args = ['memory', 'model', 'install', ...folder, '--yes', '--json'];
  return JSON.parse(execFileSync(binary, args, { cwd: home, env, encoding: 'utf8' })).job;
}

async function finished({ call }: Server, id: string): Promise<void> {
  for (; ; await setTimeout(200)) {
    const { state, error } = await call<{ state: string; error?: string }>('job_status', { id });
    if (error) throw new Error(error);
    if (state === 'done') return;
  }
}

/** Fills the default workspace with copies of the first rows and their stored vectors: embedding would take an hour. */
function fill(size: number, originals: number): void {
  const database = new DatabaseSync(join(home, '.local/share/mcprig/memory/memory.db'));
  database.function('extractTerms', (text) => extractTerms(String(text)));
  const copies = [
    `INSERT INTO entries (id, part, workspace, created, tags, content)
      SELECT hex(randomblob(8)), 0, 'default', created, tags, content FROM entries WHERE key = ?`,
    "INSERT INTO terms (rowid, body, labels) SELECT last_insert_rowid(), extractTerms(content), '' FROM entries WHERE key = ?",
    'INSERT INTO vectors (key, vector) SELECT (SELECT max(key) FROM entries), vector FROM vectors WHERE key = ?',
  ].map((sql) => database.prepare(sql));
  const present = Number(
    database.prepare("SELECT count(*) AS count FROM entries WHERE workspace = 'default'").get()?.count,
  );
  database.exec('BEGIN');
  for (const number of range(present, size - present)) for (const copy of copies) copy.run((number % originals) + 1);
  database.exec('DELETE FROM unembedded; COMMIT');
  database.close();
}

/** Prints a new server's row of the table, and returns its median search. */
async function printSpeed(size: number, questions: string[], turns: string[]): Promise<number> {
  const began = performance.now();
  const { call, pid, close } = await serve();
  const handshake = performance.now() - began;
  const times = async (tool: string, field: string, texts: string[]): Promise<number[]> => {
    const all: number[] = [];
    for (const round of range(0, ROUNDS)) {
      all.push(await timed(() => call(tool, { [field]: texts[Math.floor((round * texts.length) / ROUNDS)] })));
    }
    return all.sort((a, b) => a - b);
  };
  const first = await timed(() => call('search', { query: questions[0] }));
  const [search, store] = [await times('search', 'query', questions), await times('store', 'content', turns)];
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
  await close();
  const figures = [size, handshake, first, search[ROUNDS / 2], search[ROUNDS * 0.95], store[ROUNDS / 2], peak];
  console.log(`| ${figures.map((figure) => figure?.toFixed(0)).join(' | ')} |`);
  return search[ROUNDS / 2] ?? Number.NaN;
}

async function timed(task: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await task();
  return performance.now() - began;
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

try {
  const [file, ...folder] = process.argv.slice(2).map((name) => resolve(name));
  if (!file) throw new Error('Name a data file: npm run bench:memory-model -- DATA.json. docs/memory.md has its form.');
  await main(JSON.parse(readFileSync(file, 'utf8')), folder);
} finally {
  await cleanUp();
}
