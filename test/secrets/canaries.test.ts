// Follows canary values through random commands. Each was given for one destination, and may reach no other.
import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { front, library, listen } from '../remote/servers.ts';
import { machine } from '../support/in-process.ts';
import { serverScript } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';

const [WALKS, STEPS, SEED] = [process.env.WALKS ?? 4, process.env.STEPS ?? 16, process.env.SEED ?? 1].map(Number);
const [names, programs, clients] = [
  ['a', 'b'],
  ['alpha', 'beta'],
  ['cursor', 'gemini'],
];
const files = ['.cursor/mcp.json', '.gemini/settings.json'];

async function world() {
  // No one gives this variable to anything.
  const box = machine(['.cursor', '.gemini'], { SHELL_TOKEN: 'canary-0x0-nobody' });
  box.repo('team');
  box.link(binary, path.join(box.bin, 'mcprig'));
  for (const name of programs)
    box.program(
      path.join(box.bin, name),
      process.execPath,
      `process.env.WHO = '${name}'; require(${JSON.stringify(serverScript)});`,
    );
  const remotes = await Promise.all([front(library()), front(library())]);
  const site = { manifest: {} };
  const { origin } = await listen((_, response) => response.end(JSON.stringify(site.manifest)));
  let count = 0;
  return {
    box,
    remotes,
    site,
    url: `${origin}/m.json`,
    canary: (destination) => `canary-${++count}x${count}-${destination}`,
  };
}

/** A server for destination 0 to 3, whose key is given as `value(destination)`. */
function serverFor({ remotes }, to, value) {
  return to < 2
    ? { command: programs[to], env: { API_KEY: value(programs[to]) } }
    : { url: remotes[to - 2].url, headers: { Authorization: `Bearer ${value(`remote${to - 2}`)}` } };
}

/** The one destination that a name has in the clients' files, if it has just one. */
function destinationNow({ box, remotes }, name) {
  const text = JSON.stringify(files.map((file) => box.exists(file) && box.json(file).mcpServers?.[name]));
  const found = [
    ...programs.filter((each) => text.includes(each)),
    ...remotes.flatMap(({ url }, at) => (text.includes(url) ? [`remote${at}`] : [])),
  ];
  return found.length === 1 ? found[0] : undefined;
}

const piped = (name, server) => ({ args: 'add --yes', input: JSON.stringify({ mcpServers: { [name]: server } }) });

/** Each returns the command to run, if there is one. */
const moves = {
  addWithKey: (at, { name, to }) => piped(name, serverFor(at, to, at.canary)),
  addWithoutKey: (at, { name, to }) =>
    piped(
      name,
      serverFor(at, to, () => '<YOUR_KEY>'),
    ),
  addBare: (at, { name, to }) => ({
    args: `add ${name} --yes --force ${to < 2 ? `-- ${programs[to]}` : at.remotes[to - 2].url}`,
  }),
  byHand(at, { name, to, client }) {
    const file = files[client];
    const config = at.box.exists(file) ? at.box.json(file) : {};
    at.box.write(file, { ...config, mcpServers: { ...config.mcpServers, [name]: serverFor(at, to, at.canary) } });
  },
  stranger(at, { name, to }) {
    at.site.manifest = {
      name,
      mcpServers: { [name]: serverFor(at, to, () => (to % 2 ? '${SHELL_TOKEN}' : '${API_KEY}')) },
    };
    return { args: `setup ${at.url} --yes --force` };
  },
  team(at, { name, to, client }) {
    const server = serverFor(at, to, () => '${input:TEAM_KEY}');
    at.box.write('team/mcprig.json', {
      scope: 'project',
      clients,
      inputs: { TEAM_KEY: { secret: true } },
      mcpServers: { [`team-${name}`]: server },
    });
    return {
      args: 'setup --yes',
      cwd: 'team',
      env: client ? { TEAM_KEY: at.canary(to < 2 ? programs[to] : `remote${to - 2}`) } : {},
    };
  },
  edit(at, { name, client }) {
    const now = destinationNow(at, name);
    return now && { args: `edit ${name} --env API_KEY=${at.canary(now)} --yes${client ? ' -c gemini' : ''}` };
  },
  rotate(at, { name }) {
    const now = destinationNow(at, name);
    return (
      now && {
        args: `secret set ${name} ${now.startsWith('remote') ? `${name.toUpperCase()}_TOKEN` : 'API_KEY'}`,
        input: at.canary(now),
      }
    );
  },
  rename: (_, { name }) => ({ args: `edit ${name} --rename ${names.find((other) => other !== name)} --yes` }),
  sync: (_, { client }) => ({ args: `sync --yes --from ${clients[client]}` }),
  toggle: (_, { name, client }) => ({ args: `${client ? 'enable' : 'disable'} ${name} --yes` }),
  remove: (_, { name }) => ({ args: `remove ${name} --yes` }),
  erase: (_, { name }) => ({ args: `secret remove ${name} --yes` }),
  undo: () => ({ args: 'undo --yes' }),
  again: () => ({ args: 'setup --all --yes --verbose' }),
  look: (_, { name, to }) => ({
    args: [`show ${name}`, 'list --json', 'migrate plan --json', 'doctor --probe-mcp --verbose'][to],
  }),
};

const step = fc.record({
  move: fc.constantFrom('addWithKey', 'addWithKey', 'addWithoutKey', 'byHand', ...Object.keys(moves)),
  name: fc.constantFrom(...names),
  to: fc.constantFrom(0, 1, 2, 3),
  client: fc.constantFrom(0, 1),
});
const walks = await fc.sample(fc.array(step, { minLength: STEPS, maxLength: STEPS }), {
  seed: SEED,
  numRuns: WALKS,
  unbiased: true,
});

test.each(walks.map((steps, at) => [at, steps]))('walk %i', { timeout: 900_000 }, async (_, steps) => {
  const at = await world();
  const { box, remotes } = at;
  const log = [];
  let delivered = 0;
  const expectOnly = (text, destination) => {
    const found = text.match(/canary-\w+-\w+/g) ?? [];
    expect(
      found.filter((each) => !each.endsWith(`-${destination}`)),
      `${destination} after:\n${log.join('\n')}`,
    ).toEqual([]);
    delivered += found.length;
  };
  const run = async ({ args, ...options }) => {
    const { code, output } = await box.run(args, options);
    log.push(`${code}: ${args} ${options.input ?? ''}`);
    expect(output, log.join('\n')).not.toMatch(/TypeError|unexpected/i);
    expectOnly(output, 'output');
    for (const { env, args: given } of box.starts()) {
      // `doctor` passes on what the client would, and a local server inherits that client's whole environment.
      const { SHELL_TOKEN: inherited, ...own } = env;
      expectOnly(JSON.stringify([args.startsWith('doctor') ? own : env, given]), env.WHO);
    }
    fs.rmSync(path.join(box.base, 'starts'), { force: true });
    for (const [index, { seen }] of remotes.entries())
      expectOnly(JSON.stringify(seen.splice(0).map(({ url, headers }) => [url, headers])), `remote${index}`);
    return output;
  };

  await run(moves.addWithKey(at, steps[0]));
  for (const each of steps) {
    const command = moves[each.move](at, each);
    log.push(`# ${JSON.stringify(each)}`);
    if (command) await run(command);
    expect(
      [box.holding('canary', 'team'), box.read('.local/state/mcprig/receipts.json').includes('canary')],
      log.join('\n'),
    ).toEqual([[], false]);
  }
  await run({ args: 'doctor --probe-mcp --yes', cwd: 'team' });
  await run({ args: 'export' });
  box.write('out/mcprig.json', (await box.run('export')).stdout);
  box.write('release/mcprig-linux-x64.gz', '');
  box.write(
    'release/SHA256SUMS',
    'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  mcprig-linux-x64.gz\n',
  );
  await run({ args: 'pack out/mcprig.json --base-url https://a.example --from release --out out/pack' });
  expect([box.holding('canary', 'out'), delivered > 0]).toEqual([[], true]);
});
