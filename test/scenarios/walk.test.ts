// Seeded random walks over the commands that write. For a long run, or to repeat a failure:
//   WALKS=200 STEPS=40 npx vitest run walk        SEED=17 STEPS=40 npx vitest run walk

import fs from 'node:fs';
import path from 'node:path';
import { applyEdits, modify } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { configFiles, run, undoAll } from '../support/walk-run.ts';
import { clients, parseConfig, seeded, walkWorld } from '../support/walk-world.ts';

const firstSeed = Number(process.env.SEED ?? 1);
const walks = Number(process.env.WALKS ?? (process.env.SEED ? 1 : 3));
const steps = Number(process.env.STEPS ?? 12);
/** A walk is unwound after this many steps, since `undo` reaches back 50 runs. */
const ROUND = 40;

const servers = ['a', 'b', 'c'];
/** In every entry, hook and rule that a walk sets up. */
const MARK = 'by-the-walk';
const setups = [
  { name: 'one', scope: 'user' },
  { name: 'two', scope: 'user' },
  ...['p', 'q'].flatMap((project) => [
    { name: 'private', scope: 'local', project },
    { name: 'team', scope: 'project', project },
  ]),
];

const commands = [setUp, setUp, setUp, setUp, add, add, remove, remove, undo, migrate];
const handEdits = [addComment, addVariable, changeArguments];
const upheavals = [moveProject, renameHome, loseJournal];
const kinds = [
  { title: 'with hand edits, moves and lost journals', moves: [...commands, ...handEdits, ...upheavals], end: clear },
  { title: 'of commands alone', moves: commands, end: undoToOriginal },
  { title: 'with hand edits', moves: [...commands, ...handEdits, ...handEdits], end: undoByForce },
];

const cases = Array.from({ length: walks }, (_, at) => firstSeed + at).map((seed) => [seed, kinds[seed % 3].title]);

test.for(cases)('walk %i, %s, keeps every promise', { timeout: 120_000 + steps * 10_000 }, async ([seed]) => {
  const { moves, end } = kinds[seed % 3];
  const random = seeded(seed);
  const world = walkWorld(random, [0.6, 1, 0, 0.8][seed % 4]);
  const walk = { box: world.box, world, random, log: [], added: [], original: configFiles(world) };
  try {
    for (let step = 1; step <= steps; step++) {
      await (step % ROUND === 1 || step === 2 ? setUp : random.pick(moves))(walk);
      if (step % ROUND === 0 || step === steps) await end(walk);
    }
  } catch (error) {
    error.message += `\n\nRepeat with SEED=${seed} STEPS=${steps}. The walk so far:\n${walk.log.join('\n')}`;
    throw error;
  }
});

const sometimes = ({ random }, probability, text) => (random.chance(probability) ? text : '');
const anywhere = ({ random }) => random.pick([undefined, 'p', 'q']);

function randomServer({ random }, scope) {
  if (random.chance(0.2)) return { url: `http://127.0.0.1:9/${MARK}/${random.pick(['mcp', 'v2'])}` };
  return {
    command: 'notes',
    args: [MARK, ...random.some(['v1', 'two words', ...(scope === 'user' ? [] : ['${project}/notes.yaml'])])],
    ...(random.chance(0.4) && { env: { [random.pick(['MODE', 'LEVEL'])]: random.pick(['1', 'fast']) } }),
    ...(random.chance(0.3) && { secrets: ['API_KEY'] }),
  };
}

async function setUp(walk) {
  const { box, world, random, log } = walk;
  const setup = random.pick(setups);
  const { name, scope, project } = setup;
  const names = random.some(servers);
  const events = random.some(['stop', 'session-start']);
  const manifest = {
    name,
    scope,
    ...((scope === 'project' || random.chance(0.3)) && { clients: [...new Set(['cursor', ...random.some(clients)])] }),
    mcpServers: Object.fromEntries(names.map((server) => [server, randomServer(walk, scope)])),
    ...(random.chance(0.6) && { hooks: events.map((event) => ({ event, command: 'notes', args: [MARK, name] })) }),
    ...(random.chance(0.6) && { rules: `${name}.md` }),
    ...(random.chance(0.6) && { allowTools: { [random.pick(names)]: random.some(['search', 'write']) } }),
  };
  const file = `rigs/${name}.json`;
  box.write(world.at(project, file), manifest);
  box.write(world.at(project, `rigs/${name}.md`), `Rule ${random.pick([1, 2])}, ${MARK}.\n`);
  log.push(`write ${path.relative(world.home, world.at(project, file))}: ${JSON.stringify(manifest)}`);

  const args = `setup ${file} --yes --no-probe --json`;
  let result = await run(walk, args, project, [0, 1, 3]);
  if (result.code !== 0 && random.chance(0.7)) result = await run(walk, `${args} --force`, project, [0, 1]);
  if (result.code !== 0) return;
  await run(walk, `setup ${file} --check`, project, [0]);
  await expectNothingToMigrate(walk, setup, names, result.json);
}

/** Other set-ups and hand edits may leave steps, but none may concern an entry of the set-up that just ran. */
async function expectNothingToMigrate(walk, { scope, project }, names, result) {
  const { world } = walk;
  const served = result.clients.filter(({ status }) => status !== 'skipped').map(({ id }) => id);
  const isIn = (step, each) =>
    step.file.startsWith(`${world.at(each)}/`) || step.pointer.includes(`${world.at(each).replaceAll('/', '~1')}/`);
  const isOurs = (step) =>
    names.includes(step.pointer.split('/').at(-1)) &&
    step.clients.some((client) => served.includes(client)) &&
    (project ? isIn(step, project) : !step.pointer.startsWith('/projects/') && !isIn(step, 'p') && !isIn(step, 'q'));
  const { json } = await run(walk, `migrate status --scope ${scope} --json`, project, [0, 3]);
  expect(json.steps.filter(isOurs)).toEqual([]);
}

async function add(walk) {
  const { random } = walk;
  const { scope, project } = random.pick(setups);
  const name = random.pick(servers);
  const flags = [
    `--scope ${scope} --yes --no-probe`,
    sometimes(walk, scope === 'project' ? 1 : 0.4, ` --client ${random.some(clients.slice(0, -1))}`),
    sometimes(walk, 0.3, ' --secret API_KEY'),
    sometimes(walk, 0.3, ' --env MODE=slow'),
    sometimes(walk, 0.4, ' --force'),
  ];
  await run(walk, `add ${name} ${flags.join('')} -- notes ${MARK}`, project, [0, 1, 3]);
}

async function remove(walk) {
  const { random } = walk;
  const { name, project } = random.pick(setups);
  const flags = sometimes(walk, 0.25, ` --client ${random.pick(clients)}`) + sometimes(walk, 0.1, ' --force');
  await run(walk, `remove ${random.pick([name, name, ...servers, '--all'])} --yes${flags}`, project, [0, 3]);
}

function undo(walk) {
  return run(walk, 'undo --yes', anywhere(walk), walk.lostJournal ? [0, 1, 3] : [0, 3]);
}

function migrate(walk) {
  return run(walk, 'migrate apply --yes --no-probe', anywhere(walk), [0, 3]);
}

function addComment({ box, world, random, log }) {
  const commentable = world.foreign.filter(({ name }) => /\.(?:toml|yaml)$|(?:User|vscode)\/mcp\.json$/.test(name));
  const foreign = random.pick(commentable);
  if (!foreign) return;
  const file = world.at(foreign.project, foreign.name);
  const comment = `${file.endsWith('.json') ? '//' : '#'}   note ${log.length}\n`;
  box.write(file, comment + box.read(file));
  foreign.pieces.unshift(comment);
  log.push(`put a comment at the top of ${path.relative(world.home, file)}`);
}

/** Sets a value in one of the local servers that the walk has put into a user-scope JSON file. */
function editEntry({ box, world, random, log }, keys, value) {
  const entries = ['.cursor/mcp.json', '.claude.json'].flatMap((name) => {
    const file = world.at(undefined, name);
    const found = box.exists(file) ? parseConfig(name, box.read(file)).mcpServers : undefined;
    return servers.filter((server) => found?.[server]?.command).map((server) => ({ name, file, server }));
  });
  const entry = random.pick(entries);
  if (!entry) return undefined;
  const text = box.read(entry.file);
  box.write(entry.file, applyEdits(text, modify(text, ['mcpServers', entry.server, ...keys], value, {})));
  log.push(`in ${entry.name}, set ${entry.server}.${keys.join('.')} to ${JSON.stringify(value)}`);
  return entry;
}

function addVariable(walk) {
  const text = `mine-${walk.log.length}`;
  const entry = editEntry(walk, ['env', `MINE_${walk.log.length}`], text);
  if (entry) walk.added.push({ name: entry.name, text });
}

function changeArguments(walk) {
  editEntry(walk, ['args', -1], '--by-hand');
}

function moveProject(walk) {
  const { world, random, log } = walk;
  const project = random.pick(['p', 'q']);
  const from = world.at(project);
  world.folders[project] = `${project}${log.length}`;
  fs.renameSync(from, world.at(project));
  log.push(`mv ~/${path.basename(from)} ~/${world.folders[project]}`);
}

function renameHome({ box, world, log }) {
  const from = world.home;
  world.home = path.join(box.base, `home${log.length}`);
  fs.renameSync(from, world.home);
  log.push(`rename the home folder to ${world.home}`);
}

function loseJournal(walk) {
  const { world, random, log } = walk;
  const folder = world.at(undefined, '.local/state/mcprig/journal');
  // By position, since the names hold the time.
  const names = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
  const [lost, emptied] = [random.some([...names.keys()]), random.chance(0.5)];
  for (const at of lost) {
    if (emptied) fs.writeFileSync(path.join(folder, names[at]), '');
    else fs.rmSync(path.join(folder, names[at]));
  }
  walk.lostJournal = true;
  log.push(`${emptied ? 'empty' : 'delete'} journals [${lost}] of ${names.length}`);
}

async function undoToOriginal(walk) {
  await undoAll(walk, 'undo --yes');
  expect(configFiles(walk.world)).toEqual(walk.original);
  expect(Object.keys(walk.world.files()).filter((name) => name.startsWith('.config/mcprig/'))).toEqual([]);
}

async function undoByForce(walk) {
  await undoAll(walk, 'undo --yes --force');
  expectNothingOfOurs(walk);
}

/** With journals lost, the way back is `remove`, run in each project so that a moved one is recognised. */
async function clear(walk) {
  for (const project of ['p', 'q']) {
    await run(walk, `remove team private --yes --force`, project, [0]);
    await run(walk, `remove ${servers.join(' ')} --yes --force`, project, [0]);
  }
  await run(walk, 'remove --all --yes --force', undefined, [0]);
  expectNothingOfOurs(walk);
}

function expectNothingOfOurs({ world }) {
  const left = Object.entries(configFiles(world)).filter(
    ([, text]) => text.includes(MARK) || /mcp__[abc]__/.test(text),
  );
  expect(Object.fromEntries(left)).toEqual({});
}
