import assert from 'node:assert/strict';
import fs from 'node:fs';
import { pathContext } from '../../src/clients/paths.ts';
import { clients as allClients } from '../../src/clients/registry.ts';
import { folderId } from '../../src/host/read.ts';
import { type Home, withHome } from './home.ts';
import { median } from './measure.ts';
import { binary } from './tools.ts';

const blank = { exists: () => false, namesIn: () => [], firstLine: () => '', peek: () => undefined };
const onThisSystem = pathContext({ platform: process.platform, env: {}, home: '/', cwd: '/' }, blank);
const clients = allClients.filter(({ files }) => files.user?.(onThisSystem));

/** A home folder with mcprig installed. Both functions throw on another exit code, and return the output. */
interface Machine extends Home {
  mcprig(args: string, exitCodes?: number[]): Promise<string>;
  /** Also records the processor time, as the row `label`. */
  timed(label: string, args: string, exitCodes?: number[]): Promise<string>;
}

type Scene = (machine: Machine, size: number) => Promise<void>;

const GROWTH = 5;
const ROUNDS = 3;
const writing = '--yes --no-probe --no-host-cli';
/** An argument of every server, by which its entries are counted. */
const marker = 'scale-entry';
const stopwatch = ['/bin/bash', '--norc', '-c', 'TIMEFORMAT="figure %3U %3S"; time "$@"', 'bash'];

/** The table of how processor time grows with the work. `SCALE=0.1` runs it at a tenth of the sizes. */
export async function scaleRows(): Promise<string[][]> {
  const workloads: [unit: string, size: number, scenes: Scene[]][] = [
    ['servers', 60, [manyServers]],
    ['projects', 400, [projectSetups, projectEntries]],
  ];
  const head = ['Command'];
  const cells = new Map<string, string[]>();
  for (const [unit, fullSize, scenes] of workloads) {
    const size = Math.ceil(fullSize * Number(process.env.SCALE ?? 1));
    const [small, large] = [new Map<string, number[]>(), new Map<string, number[]>()];
    for (let round = 0; round < ROUNDS; round++) {
      for (const scene of scenes) {
        await play(scene, size, small);
        await play(scene, size * GROWTH, large);
      }
    }
    head.push(`${size} ${unit}`, (size * GROWTH).toLocaleString('en'), 'Ratio');
    for (const [label, samples] of small) {
      const [less, more] = [median(samples), median(large.get(label) ?? [])];
      cells.set(label, [...(cells.get(label) ?? []), less.toFixed(2), more.toFixed(2), (more / less).toFixed(1)]);
    }
  }
  return [head, ...[...cells].map(([label, own]) => [label, ...own])];
}

/** One manifest in every client. Then the launcher of every fifth server is edited to a bare name. */
async function manyServers(machine: Machine, size: number): Promise<void> {
  const servers = numbers(size).map((number) => [
    `server-${number}`,
    { command: drifts(number) ? 'drifting' : 'steady', args: [marker, String(number)] },
  ]);
  machine.write('work/mcprig.json', JSON.stringify({ mcpServers: Object.fromEntries(servers) }));
  const target = `work/mcprig.json --client ${clients.map(({ id }) => id).join()}`;
  await setUp(machine, target, size * clients.length);
  for (const file of clientFiles(machine)) {
    machine.write(file, machine.read(file).replaceAll(launcher(machine, 'drifting'), 'drifting'));
  }
  await inspectAndRepair(machine, size, clients.length, /server-\d+/g);
  await remove(machine, size * clients.length);
}

/** A local-scope setup with its own token in each project. */
async function projectSetups(machine: Machine, size: number): Promise<void> {
  for (const number of numbers(size)) {
    const demo = { command: 'steady', args: [marker, '${project}'], env: { DEMO_TOKEN: token(number) } };
    machine.write(`work/project-${number}/mcprig.json`, JSON.stringify({ mcpServers: { demo } }));
  }
  // A run for each project would take minutes. So one is set up, and the receipts get a copy of that setup for each
  // project, with nothing written yet. `setup --all` then does all the writing.
  const first = ['/usr/bin/env', '-C', 'work/project-0', machine.at('.local/bin/mcprig'), 'setup'];
  const { exitCode, output } = await machine.run([...first, '--client=claude-code', ...writing.split(' ')]);
  assert.equal(exitCode, 0, output);
  const receipts = '.local/state/mcprig/receipts.json';
  const template = JSON.stringify(JSON.parse(machine.read(receipts)).setups[0]);
  await machine.mcprig('undo --yes');
  const setups = numbers(size).map((number) => ({
    ...JSON.parse(template.replaceAll('project-0', `project-${number}`)),
    id: number.toString(16).padStart(10, '0'),
    secretIds: { demo: `demo-${number}` },
    projectId: folderId(machine.at(`work/project-${number}`)),
  }));
  machine.write(receipts, JSON.stringify({ ...JSON.parse(machine.read(receipts)), setups }));
  machine.write('.claude.json', '{\n  "numStartups": 412\n}\n');
  await setUp(machine, '--all', size);
  await remove(machine, size);
}

/** Entries that mcprig did not write, each with its own plain-text token. Every fifth has a bare launcher. */
async function projectEntries(machine: Machine, size: number): Promise<void> {
  const projects = numbers(size).map((number) => {
    const folder = machine.at(`work/project-${number}`);
    fs.mkdirSync(folder, { recursive: true });
    const command = drifts(number) ? 'drifting' : launcher(machine, 'steady');
    const demo = { type: 'stdio', command, args: [marker], env: { DEMO_TOKEN: token(number) } };
    return [folder, { hasTrustDialogAccepted: true, mcpServers: { demo } }];
  });
  machine.write('.claude.json', JSON.stringify({ projects: Object.fromEntries(projects) }, null, 2));
  await inspectAndRepair(machine, size, 1, /project-\d+/g);
}

async function setUp(machine: Machine, target: string, entries: number): Promise<void> {
  await machine.timed('`setup`', `setup ${target} ${writing}`);
  assertCount(machine, marker, entries);
  await machine.timed('`setup --check`', `setup --check ${target}`);
  await machine.timed('`undo` of `setup`', 'undo --yes');
  assertCount(machine, marker, 0);
  await machine.mcprig(`setup --check ${target}`, [3]);
  await machine.mcprig(`setup ${target} ${writing}`);
}

async function inspectAndRepair(machine: Machine, size: number, copies: number, subject: RegExp): Promise<void> {
  const drifted = numbers(size).filter(drifts).length;
  const assertNames = (output: string, least: number): void =>
    assert(new Set(output.match(subject)).size >= least, `Fewer than ${least} are named in:\n${output.slice(-2000)}`);
  assertNames(await machine.timed('`list`', 'list'), size);
  // A bare launcher is a fault in a desktop app, and a warning in a terminal client.
  assertNames(await machine.timed('`doctor`', 'doctor', [0, 1]), drifted);
  assertNames(await machine.timed('`migrate status`', 'migrate status', [3]), drifted);
  assertNames(await machine.timed('`migrate plan`', 'migrate plan', [3]), drifted);
  await machine.timed('`migrate apply`', `migrate apply ${writing}`);
  assertCount(machine, launcher(machine, 'drifting'), drifted * copies);
}

async function remove(machine: Machine, entries: number): Promise<void> {
  await machine.timed('`remove`', 'remove --all --yes');
  assertCount(machine, marker, 0);
  await machine.timed('`undo` of `remove`', 'undo --yes');
  assertCount(machine, marker, entries);
}

/** Runs a scene in a fresh home folder, and adds its seconds to `samples`. */
function play(scene: Scene, size: number, samples: Map<string, number[]>): Promise<void> {
  const programs = { steady: '/bin/true', drifting: '/bin/true' };
  return withHome((home) => {
    // Outside the home folder, mcprig might take itself for temporary, and keep a copy.
    const installed = home.at('.local/bin/mcprig');
    fs.cpSync(binary, installed);
    const mcprig = async (args: string, expected = [0]): Promise<string> => {
      const { exitCode, output } = await home.run([...stopwatch, installed, ...args.split(' ')]);
      assert(expected.includes(exitCode), `mcprig ${args} exited with ${exitCode}:\n${output.slice(-2000)}`);
      return output;
    };
    const timed = async (label: string, args: string, expected?: number[]): Promise<string> => {
      const output = await mcprig(args, expected);
      const [, user, system] = /figure (\S+) (\S+)\n$/.exec(output) ?? assert.fail(`mcprig ${args} was not timed.`);
      samples.set(label, [...(samples.get(label) ?? []), Number(user) + Number(system)]);
      return output;
    };
    return scene({ ...home, mcprig, timed }, size);
  }, programs);
}

function assertCount(home: Home, text: string, expected: number): void {
  const found = clientFiles(home).reduce((sum, file) => sum + home.read(file).split(text).length - 1, 0);
  assert.equal(found, expected, `The clients' files hold "${text}" ${found} times, not ${expected}.`);
}

function clientFiles(home: Home): string[] {
  return fs
    .readdirSync(home.at('.'), { recursive: true, encoding: 'utf8' })
    .filter((name) => !/^(?:work|\.local|\.config\/mcprig)\//.test(name) && fs.statSync(home.at(name)).isFile());
}

function launcher(home: Home, name: string): string {
  return home.at(`../bin/${name}`);
}

function numbers(count: number): number[] {
  return Array.from({ length: count }, (_, number) => number);
}

function drifts(number: number): boolean {
  return number % 5 === 0;
}

function token(number: number): string {
  return `ghp_${String(number).padStart(36, 'aB3x')}`;
}
