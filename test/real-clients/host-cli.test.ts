import fs from 'node:fs';
import path from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { rows } from './support/clients.ts';
import { connected } from './support/connected.ts';
import { machine, memoryManifest } from './support/machine.ts';
import { witness } from './support/witness.ts';

const hosts = [
  {
    id: 'claude-code',
    file: '.claude.json',
    parse: JSON.parse,
    existing: ({ command, args }) => ({ theme: 'dark', mcpServers: { own: { command, args, env: { KEY: 'a$b' } } } }),
  },
  {
    id: 'codex',
    file: '.codex/config.toml',
    parse: (text) => JSON.parse(JSON.stringify(parseToml(text))),
    existing: ({ command, args }) =>
      [
        'model = "mine" # my choice',
        '[mcp_servers.own]',
        `command = "${command}"`,
        `args = ${JSON.stringify(args)}`,
        'startup_timeout_sec = 40',
        'env = { KEY = "a$b" }\n',
      ].join('\n'),
  },
];

/** Puts a script before the real CLI that notes each call. Returns a function that gives the calls so far. */
function spyOn(box, id) {
  const [name, target] = rows[id].program;
  const log = box.write(path.join(box.base, 'calls.log'), '');
  fs.rmSync(path.join(box.bin, name));
  box.write(path.join(box.bin, name), `#!/bin/sh\necho "$*" >> '${log}'\nexec '${target}' "$@"\n`, 0o755);
  return () => box.read(log).split('\n').filter(Boolean);
}

describe.for(hosts)('$id', ({ id, file, parse, existing }) => {
  function inUse() {
    const box = machine(id);
    // Neither CLI would choose this mode itself.
    box.write(file, existing(witness(box).server()), 0o640);
    return { box, calls: spyOn(box, id), before: parse(box.read(file)) };
  }

  test('is set up by its own CLI, which costs the file neither its mode nor a value', async () => {
    const { box, calls, before } = inUse();

    await box.setup(memoryManifest);

    expect(calls()).toContainEqual(expect.stringMatching(/^mcp add.* memory/));
    expect(fs.statSync(box.at(file)).mode & 0o777).toBe(0o640);
    expect(parse(box.read(file))).toMatchObject(before);
    expect(await connected(box, id, { cwd: box.home })).toEqual(['memory', 'own']);
  });

  test('is not called by a second run, which leaves the file untouched', async () => {
    const { box, calls } = inUse();
    await box.setup(memoryManifest);
    const state = () => ({ calls: calls(), text: box.read(file), time: fs.statSync(box.at(file)).mtimeMs });
    const first = state();

    await box.setup(memoryManifest);

    expect(state()).toEqual(first);
  });

  test('connects just the same after --no-host-cli', async () => {
    const { box, calls } = inUse();

    await box.setup(memoryManifest, ['--no-host-cli']);

    expect(calls()).toEqual([]);
    expect(await connected(box, id, { cwd: box.home })).toEqual(['memory', 'own']);
  });

  test('keeps only its own server after an undo of what its CLI added', async () => {
    const { box } = inUse();
    await box.setup(memoryManifest);

    await box.mcprig(['undo']);

    expect(await connected(box, id, { cwd: box.home })).toEqual(['own']);
  });
});
