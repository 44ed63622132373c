// Plugins that were written for one client, in all of them.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { serverScript } from '../support/machine.ts';
import { repository, skillText } from '../support/repositories.ts';
import { MACHINE_FILE } from '../support/sandbox.ts';

const CLIENTS = ['.claude', '.codex', '.gemini', '.cursor'];
const script = `require(${JSON.stringify(serverScript)});`;
const hook = (command, more = {}) => [{ hooks: [{ type: 'command', command, ...more }] }];

const claudePlugin = {
  '.claude-plugin/plugin.json': {
    name: 'kit',
    userConfig: { team: { description: 'Your team', required: true }, API_TOKEN: { sensitive: true, required: true } },
  },
  '.mcp.json': {
    notes: {
      command: process.execPath,
      args: ['${CLAUDE_PLUGIN_ROOT}/server.cjs', '${user_config.team}'],
      env: { TOKEN: '${user_config.API_TOKEN}' },
    },
    broken: { type: 'stdio' },
  },
  'server.cjs': script,
  'hooks/hooks.json': {
    hooks: { SessionStart: hook('"${CLAUDE_PLUGIN_ROOT}/greet.sh" "${user_config.team}"'), Notification: hook('true') },
  },
  'greet.sh': '#!/bin/sh\necho "hello $1"\n',
  'skills/good/SKILL.md': skillText('good', 'Run ${CLAUDE_PLUGIN_ROOT}/greet.sh'),
  'skills/bad/SKILL.md': 'No front matter.',
  'commands/review.md': 'Review it.',
  'agents/critic.md': '---\nname: critic\ntools: Read, Grep\n---\n',
};

test('a Claude Code plugin: servers and skills for all, hooks where they fit, commands for its own client', async () => {
  const box = machine(CLIENTS, { API_TOKEN: 'token-0123456789' });
  const { address } = repository(box, claudePlugin);
  const before = box.files();
  expect((await box.expect(1, `add ${address} --yes`)).output).toMatch(/input team and the secret API_TOKEN/);
  const { output } = await box.expect(0, [
    'add',
    address,
    '--input',
    "team=a'b $(x)",
    '--secret',
    'API_TOKEN',
    '--yes',
  ]);
  expect(output).toMatch(/go only to Claude Code.*skills\/bad.*skipped.*server is skipped/s);
  expect(await box.launch(box.json('.cursor/mcp.json').mcpServers.notes)).toMatchObject({
    args: ["a'b $(x)"],
    env: { TOKEN: 'token-0123456789' },
  });

  const { hooks } = box.json('.claude/settings.json');
  const greeting = await box.start('sh', ['-c', hooks.SessionStart[0].hooks[0].command]).done;
  expect(greeting.stdout).toBe("hello a'b $(x)\n");
  expect([
    Object.keys(hooks),
    Object.keys(box.json('.codex/hooks.json').hooks),
    box.json('.gemini/settings.json').hooks,
  ]).toEqual([['SessionStart', 'Notification'], ['SessionStart'], undefined]);
  expect(box.read('.agents/skills/good/SKILL.md')).toMatch(/Run \/.*\/upstream\/greet.sh/);
  expect(Object.keys(box.files()).filter((file) => /review|critic/.test(file) && !file.startsWith('.local'))).toEqual([
    '.claude/agents/critic.md',
    '.claude/commands/kit/review.md',
  ]);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'doctor');
  await box.expect(0, 'remove kit --yes');
  expect(Object.keys(box.files()).filter((file) => !/^\.(?:local|config)/.test(file))).toEqual(Object.keys(before));
});

test('a Gemini extension from a folder', async () => {
  const box = machine(CLIENTS);
  for (const [file, content] of Object.entries({
    'gemini-extension.json': {
      name: 'gem',
      settings: [{ name: 'Region', envVar: 'REGION' }],
      mcpServers: { notes: { command: process.execPath, args: ['${extensionPath}${/}server.cjs'] } },
    },
    'server.cjs': script,
    'GEMINI.md': 'Be brief.',
    'commands/a/b.toml': 'prompt = "x"',
    'hooks/hooks.json': { hooks: { BeforeTool: hook('true', { timeout: 5000 }) } },
  }))
    box.write(`gem/${file}`, content);
  await box.expect(0, 'add ./gem --input REGION=eu --yes');
  expect(box.json('.claude.json').mcpServers.notes).toMatchObject({
    args: [box.at('gem/server.cjs')],
    env: { REGION: 'eu' },
  });
  expect(box.json('.gemini/settings.json').hooks.BeforeTool[0].hooks[0].timeout).toBe(5000);
  expect([
    box.read('.gemini/GEMINI.md'),
    box.exists('.gemini/commands/a/b.toml'),
    box.exists('.claude/settings.json'),
    box.exists('.claude/CLAUDE.md'),
  ]).toEqual([expect.stringContaining('Be brief.'), true, false, false]);
  expect(box.json(MACHINE_FILE).include).toEqual([{ source: '${home}/gem?plugin=gem', inputs: { REGION: 'eu' } }]);
  await box.expect(0, 'setup --check');
  box.write('gem/commands/a/b.toml', 'prompt = "y"');
  await box.expect(3, 'setup --check');
  await box.expect(0, 'disable notes --yes');
});

test('a marketplace: its own plugins, those of other repositories, and none that runs a command', async () => {
  const box = machine(['.claude']);
  const far = repository(box, { 'inner/skills/far/SKILL.md': skillText('far') }, 'far');
  far.commit({ 'inner/skills/far/SKILL.md': skillText('far', 'Not reviewed.') });
  const plugins = [
    { name: 'some', source: './', strict: false, skills: ['./skills/one'] },
    { name: 'remote', source: { source: 'git-subdir', url: far.address.slice(4), path: 'inner', sha: far.first } },
    { name: 'runs', source: { source: 'command', command: 'true' } },
    { name: 'outside', source: '../..' },
  ];
  const { address, first } = repository(box, {
    '.claude-plugin/marketplace.json': { plugins },
    'skills/one/SKILL.md': skillText('one'),
    'skills/two/SKILL.md': skillText('two'),
  });
  expect((await box.expect(2, `add ${address} --yes`)).output).toContain('--plugin NAME or --skill NAME');
  await box.expect(0, `add ${address} --plugin some --plugin remote --yes`);
  expect(box.files('.claude/skills')).toEqual({ 'far/SKILL.md': skillText('far'), 'one/SKILL.md': skillText('one') });
  expect(box.json(MACHINE_FILE).include).toEqual([
    `${address}?plugin=some#${first}`,
    `${far.address}?path=inner&plugin=remote#${far.first}`,
  ]);
  await box.expect(0, 'setup --check');
  expect((await box.expect(2, `add ${address} --plugin runs --yes`)).output).toContain('only from git');
  expect((await box.expect(2, `add ${address} --plugin outside --yes`)).output).toContain('outside its marketplace');
  expect((await box.expect(2, 'remove one --yes')).output).toContain('part of the manifest "some"');
});

test('a plugin’s answers travel, its server can be removed alone, and an ejected one keeps its files', async () => {
  const box = machine(['.claude'], { API_TOKEN: 'token-0123456789' });
  const { address, first } = repository(box, claudePlugin);
  expect((await box.expect(0, `add ${address} --input team=red --secret API_TOKEN --yes --verbose`)).stdout).toContain(
    `#${first}"`,
  );
  const other = machine(['.claude'], { API_TOKEN: 'token-0123456789' });
  other.write(MACHINE_FILE, box.read(MACHINE_FILE));
  await other.expect(0, 'setup --secret API_TOKEN --yes');
  expect(other.starts().at(-1).args).toEqual(['red']);
  await other.expect(0, 'remove notes --yes');
  await other.expect(0, 'setup --check');
  expect([other.json('.claude/settings.json').hooks.SessionStart.length, other.exists('.claude.json')]).toEqual([
    1,
    false,
  ]);

  await box.expect(0, 'eject --yes');
  await box.expect(0, 'remove kit --yes');
  fs.rmSync(box.at('.local/state'), { recursive: true });
  fs.utimesSync(box.at(`.local/share/mcprig/git/upstream-${first}`), 0, 0);
  await box.expect(0, `add ${repository(box, { 'SKILL.md': skillText('solo') }, 'solo').address} --yes`);
  expect((await box.launch(box.json('.claude.json').mcpServers.notes)).args).toEqual(['red']);
});
