// A new client is tested by being listed in the registry.
import fs from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { pathContext } from '../../src/clients/paths.ts';
import { clients } from '../../src/clients/registry.ts';
import { machine } from '../support/in-process.ts';
import { isWindows } from '../support/sandbox.ts';

const parsers = { json: parseJsonc, toml: parseToml, yaml: load };

function existingText({ format = 'json', containers = [['mcpServers']], listed, rejects }) {
  const [key, inner] = containers.at(-1);
  const wiki = '"wiki": { "command": "wiki-mcp" }';
  if (format === 'toml')
    return `# Mine\nmodel = "small"\n\n${listed ? `[[${key}]]\nname = "wiki"` : `[${key}.wiki]`}\ncommand = "wiki-mcp" # pinned\n`;
  if (format === 'yaml')
    return `# Mine\nmodel: small\n${key}:\n  ${listed ? '- name: wiki' : 'wiki:'}\n    command: wiki-mcp # pinned\n`;
  return `{\n\t"id": 18446744073709551615,${rejects?.includes('comment') ? '' : ' // Mine'}\n\t"${key}": {\n\t\t${inner ? `"${inner}": { ${wiki} }` : wiki}\n\t}\n}\n`;
}

const userFile = (client, home, env = {}) =>
  client.files.user(
    pathContext(
      { platform: process.platform, env, home, cwd: home },
      { exists: () => false, namesIn: () => [], firstLine: () => '' },
    ),
  );
const onThisSystem = clients.filter((client) => userFile(client, '/home'));

describe.each(onThisSystem.map((client) => [client.id, client]))('%s', (id, client) => {
  const prepare = () => {
    const box = machine([]);
    const file = userFile(client, box.home, box.env);
    const servers = () => {
      const found = (client.containers?.at(-1) ?? ['mcpServers']).reduce(
        (inner, key) => inner[key],
        parsers[client.format ?? 'json'](box.read(file)),
      );
      return client.listed ? Object.fromEntries(found.map((entry) => [entry.name, entry])) : found;
    };
    return { box, file, servers };
  };

  test('on a fresh machine the entry starts as stored, and removal leaves nothing', async () => {
    const { box, file, servers } = prepare();
    await box.expect(0, [
      'add',
      'notes',
      '--client',
      id,
      '--no-probe',
      '--yes',
      '--env',
      'PRICE=pa$word ${x',
      '--',
      'notes',
      'a b',
      '$(id) {env:HOME}',
      '1.10',
    ]);
    const entry = servers().notes;
    const [command, ...args] = [entry.command ?? entry.cmd, entry.args ?? []].flat();
    const env = entry.env ?? entry.envs ?? entry.environment;
    expect(JSON.stringify([command, args, env]).replaceAll('{"', '')).not.toMatch(client.dialect.expansion.touches);
    const inShell = { command: '/bin/sh', args: ['-c', [command, ...args].join(' ')] };
    expect(await box.launch({ command, args, env, ...(client.dialect.shell && !isWindows && inShell) })).toMatchObject({
      args: ['a b', '$(id) {env:HOME}', '1.10'],
      env: { PRICE: 'pa$word ${x' },
    });
    await box.expect(0, 'remove notes --yes');
    expect([box.files(), fs.existsSync(path.dirname(file)) && path.dirname(file) !== box.home]).toEqual([{}, false]);
  });

  test('it is found by its file, which keeps its bytes through set-up, a second run and removal', async () => {
    const { box, file, servers } = prepare();
    const text = existingText(client);
    box.write(file, text);
    const { json } = await box.expect(0, 'add notes --no-probe --yes --json -- notes');
    expect(json.clients.map((each) => each.id)).toEqual(id === 'roo' ? ['vscode', id] : [id]);
    expect(Object.keys(servers())).toEqual(['wiki', 'notes']);
    const stamps = box.stamps();
    await box.expect(0, 'setup --no-probe --yes');
    expect(box.stamps()).toEqual(stamps);
    await box.expect(0, 'remove notes --yes');
    expect(box.read(file)).toBe(text);
  });

  test('a malformed file is left alone, with its line named', async () => {
    const { box, file } = prepare();
    const text = `${existingText(client)}]] {"`;
    box.write(file, text);
    fs.utimesSync(file, 1, 1);
    expect((await box.expect(1, 'add notes --no-probe --yes -- notes')).stderr).toMatch(/, line \d+, column \d+: /);
    expect(box.read(file)).toBe(text);
  });
});
