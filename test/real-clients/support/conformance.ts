// What every real client must do with what mcprig wrote. Each is started twice, and each start judges many servers.
import { expect } from 'vitest';
import { clientById } from '../../../src/clients/registry.ts';
import { rows, trustProject } from './clients.ts';
import { machine } from './machine.ts';
import { visit } from './session.ts';
import { remoteWitness, witness } from './witness.ts';

// No client has a reason to touch these, so they are written as they are.
const plain = ['two words', "it's", '"quoted"', 'back\\slash', '8080', '1.10', 'a=b', '', '~/x', 'é 日本'];
// Each is a reference in some client's notation, or a command to a shell. The client is started with x and X set.
const expandable = ['a $HOME b', '$(echo RAN)', '`echo RAN`', '$x', 'pa$unset', '{env:X}', '$env:X'];
const braced = ['${X}', '${unset:-default}'];
const secret = `s3cret $x \${X} "two words" it's #1`;
const headerSecrets = { WIKI_TOKEN: 's3cret-token', WIKI_KEY: 's3cret-key' };
const bridgeToken = 's3cret-4f9a7c1e8b2d6035a7c9';
const clientVariables = { x: 'expanded', X: 'EXPANDED', ...headerSecrets };

const asEnv = (prefix, values) => Object.fromEntries(values.map((value, index) => [`${prefix}_${index}`, value]));
const pick = (from, like) => Object.fromEntries(Object.keys(like).map((name) => [name, from?.[name]]));

export async function conforms(id) {
  const box = machine(id);
  await rows[id].prepare?.(box);
  const servers = {};
  const trial = {
    id,
    box,
    servers,
    record: clientById(id),
    limits: rows[id].limits ?? {},
    manifest: { clients: [id], mcpServers: {} },
    local: (name) => (servers[name] = witness(box, name)),
    /** A failed cell does not hide the others. */
    cell: (title, actual) => expect.soft(actual, `${id}: ${title}`),
    /** Runs mcprig, and says whether that succeeded. */
    async mcprig(...args) {
      const { code, output } = await box.run(args.toSpliced(1, 0, '--yes'), { cwd: box.project });
      expect.soft(code, `${id}: mcprig ${args.join(' ')}\n${output}`).toBe(0);
      return code === 0 && output;
    },
  };

  const checks = [];
  for (const column of columns) checks.push(await column(trial));
  const { output } = await box.setup(trial.manifest, [], { env: { NOTES_API_KEY: secret, ...headerSecrets } });
  for (const check of checks) await check.afterSetup?.();
  const holders = Object.keys(box.files()).filter((file) => box.read(file).includes('s3cret'));
  trial.cell("secrets are in none of the client's files", holders.filter(isForeign)).toEqual([]);
  trial.cell('secrets are not printed', output).not.toContain('s3cret');
  await trustProject(box, id);

  const first = await start(
    trial,
    checks.flatMap((check) => check.starts),
  );
  for (const check of checks) check.judge?.(first);

  // The client has by now rewritten its own files, which must not look like a hand edit.
  const { output: report, code } = await box.run(['setup', '--check', box.at('manifest.json')], { cwd: box.project });
  trial.cell(`no drift after a start\n${report}`, code).toBe(0);

  await trial.mcprig('disable', 'dollars');
  await trial.mcprig('enable', 'paused');
  await trial.mcprig('remove', 'extra');
  await start(trial, ['paused']);
  trial.cell('disable stops a server that has run', servers.dollars.starts().length).toBe(0);
  trial.cell('remove stops a server', servers.extra.starts().length).toBe(0);
}

const isForeign = (file) => !file.startsWith('.config/mcprig/');

/** Starts the client, and expects these servers to be reached. */
async function start({ id, box, servers, limits, cell }, expected) {
  for (const server of Object.values(servers)) server.forget();
  const isReached = (name) => {
    const { greeted, listed, opened } = servers[name];
    return limits.stopsEarly ? greeted() || opened?.() : greeted() && listed();
  };
  const isDone = () => expected.every(isReached);
  const seen = await visit(box, id, { env: clientVariables, names: Object.keys(servers), expected, isDone });
  const missing = expected.filter((name) => !isReached(name));
  const refusals = missing.flatMap((name) => servers[name].refused?.() ?? []);
  cell(`did not reach ${missing}\n${refusals.join('\n')}\n${seen.output.slice(-1500)}\n`, missing).toEqual([]);
  return seen;
}

// Each column adds its servers to the manifest. It returns those that must start, and how to judge what they saw.
const columns = [launches, remotes, bridge, scopes, toolFilters, switches];

function launches({ box, manifest, local, limits, cell }) {
  const [simple, placed, dollars, guarded] = ['simple', 'placed', 'dollars', 'guarded'].map(local);
  const values = plain.filter((value) => value !== '' || !limits.noEmptyValues);
  const [simpleEnv, dollarEnv] = [asEnv('PLAIN', values), asEnv('DOLLAR', expandable)];
  box.mkdir('a folder');
  // One need each, since a server that goes through `mcprig run` for one reason would hide a fault in the others.
  Object.assign(manifest.mcpServers, {
    simple: { ...simple.server(...plain), env: simpleEnv, timeout: 60 },
    placed: { ...placed.server(), cwd: box.at('a folder') },
    // In a manifest's env, the braced form names a secret.
    dollars: { ...dollars.server(...expandable, ...braced), env: dollarEnv },
    guarded: { ...guarded.server(), secrets: ['NOTES_API_KEY'] },
  });
  return {
    starts: ['simple', 'placed', 'dollars', 'guarded'],
    judge() {
      cell('plain arguments', simple.starts()[0]?.args).toEqual(plain);
      cell('plain variables', pick(simple.starts()[0]?.env, simpleEnv)).toEqual(simpleEnv);
      cell('arguments that look like references', dollars.starts()[0]?.args).toEqual([...expandable, ...braced]);
      cell('variables that look like references', pick(dollars.starts()[0]?.env, dollarEnv)).toEqual(dollarEnv);
      cell('cwd', placed.starts()[0]?.cwd).toBe(box.at('a folder'));
      cell('secret', guarded.starts()[0]?.env.NOTES_API_KEY).toBe(secret);
    },
  };
}

/** Each transport that the client's record claims, with as many secret headers as it claims to take. */
async function remotes({ record: { dialect }, manifest, servers, limits }) {
  const takesAny = !limits.literalHeaders && (dialect.expansion.write || dialect.headerVariablesKey);
  const headers = {
    'X-Team': 'docs',
    ...((takesAny || dialect.bearerPath) && { Authorization: 'Bearer ${WIKI_TOKEN}' }),
    ...(takesAny && { 'X-Api-Key': '${WIKI_KEY}' }),
  };
  const required = JSON.parse(JSON.stringify(headers).replaceAll(/\$\{(\w+)\}/g, (_, name) => headerSecrets[name]));
  const types = ['http', 'sse'].filter((type) => dialect[type]);
  for (const type of types) {
    servers[type] = await remoteWitness(type, required);
    manifest.mcpServers[type] = { type, url: servers[type].url, headers };
  }
  return { starts: types };
}

/** The token is in no variable of the client's, so only the bridge can have delivered it. */
async function bridge({ id, servers, mcprig }) {
  servers.bridged = await remoteWitness('http', { Authorization: `Bearer ${bridgeToken}` });
  const flags = ['--via', 'bridge', '--header', `Authorization: Bearer ${bridgeToken}`, '--client', id];
  return { starts: (await mcprig('add', 'bridged', servers.bridged.url, ...flags)) ? ['bridged'] : [] };
}

async function scopes({ id, record, local, limits, mcprig, cell }) {
  if (!record.files.project || limits.userFileOnly) return { starts: [] };
  const both = local('both');
  const add = (scope) => {
    const { command, args } = both.server(scope);
    return mcprig('add', 'both', '--client', id, '--scope', scope, '--no-probe', '--', command, ...args);
  };
  await add('user');
  const said = await add('project');
  if (limits.mergesScopes) {
    cell('warns that two scopes are merged', String(said)).toMatch(/merge/i);
    return { starts: [] };
  }
  const winner = (record.precedence ?? ['project', 'user']).find((scope) => scope !== 'local');
  // The last start counts: Zed starts the user's entry, and replaces it once it has read the project's.
  return { starts: ['both'], judge: () => cell('the scope that wins', both.starts().at(-1)?.args).toEqual([winner]) };
}

function toolFilters({ manifest, local, limits, cell }) {
  const filters = [
    ['denied', 'denyTools', 'denied_erase'],
    ['only', 'onlyTools', 'only_read'],
  ].filter(([, key]) => !limits.toolsUnseen && !limits.lacks?.includes(key));
  for (const [name, key, tool] of filters) {
    manifest.mcpServers[name] = local(name).server('--prefix', name);
    manifest[key] = { [name]: [tool] };
  }
  return {
    starts: filters.map(([name]) => name),
    judge({ shown }) {
      for (const [name, key] of filters) {
        const offered = [`${name}_read`, `${name}_erase`].filter((tool) => shown.includes(tool));
        cell(key, offered).toEqual([`${name}_read`]);
      }
    },
  };
}

/** `paused` is off at the first start and on at the second. `extra` is removed between them. */
function switches({ id, manifest, local, mcprig, cell }) {
  const [paused, extra] = ['paused', 'extra'].map(local);
  manifest.mcpServers.paused = paused.server();
  return {
    starts: ['extra'],
    async afterSetup() {
      const { command, args } = extra.server();
      await mcprig('add', 'extra', '--client', id, '--no-probe', '--', command, ...args);
      await mcprig('disable', 'paused');
    },
    judge: () => cell('disable stops a server', paused.starts().length).toBe(0),
  };
}
