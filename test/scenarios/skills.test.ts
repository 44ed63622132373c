import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';

const head = (name = 'notes', description = 'Finds notes.') => `---\nname: ${name}\ndescription: ${description}\n---\n`;
const picture = Buffer.from([0x89, 0, 0xff, 0x0d, 0x0a]);
const copy = '.claude/skills/notes';

function withSkill(folders = ['.claude']) {
  const box = machine(folders);
  box.write('src/m.json', { name: 'kit', skills: ['notes'] });
  box.write('src/notes/SKILL.md', head());
  box.write('src/notes/scripts/find.sh', '#!/bin/sh\n', 0o755);
  box.write('src/notes/logo.png', picture);
  return box;
}

test('a skill is copied whole, into the fewest folders, and goes with its folders', async () => {
  const box = withSkill(['.claude', '.codex', '.cursor', '.gemini']);
  const { stdout } = await box.expect(0, 'setup src/m.json --dry-run');
  expect(stdout).toContain('@@ -0,0 +1,4 @@');
  expect(stdout).toContain('# binary, 5 bytes');
  await box.expect(0, 'setup src/m.json --yes');
  expect(Object.keys(box.files()).filter((file) => file.endsWith('SKILL.md'))).toEqual(
    ['.agents/skills', '.claude/skills', 'src'].map((folder) => `${folder}/notes/SKILL.md`),
  );
  expect(box.files(copy)).toEqual(box.files('src/notes'));
  expect([box.mode(`${copy}/scripts/find.sh`) & 0o100, box.mode(`${copy}/logo.png`) & 0o111]).toEqual([0o100, 0]);
  for (const command of ['setup --check', 'doctor', 'migrate status']) await box.expect(0, command);
  expect((await box.expect(3, 'export')).stderr).toContain('Left out: the skills of "kit"');

  await box.expect(0, 'remove kit --client codex --yes');
  expect(box.exists('.agents/skills/notes/SKILL.md')).toBe(true);
  await box.expect(0, 'remove kit --yes');
  expect([box.exists('.agents'), fs.readdirSync(box.at('.claude'))]).toEqual([false, []]);
  await box.expect(0, 'undo --yes');
  expect(box.files(copy)).toEqual(box.files('src/notes'));
});

test('an update brings changed files and modes, takes out a dropped file, and can be undone', async () => {
  const box = withSkill();
  await box.expect(0, 'setup src/m.json --yes');
  const first = box.files(copy);
  box.write('src/notes/SKILL.md', head('notes', 'Better.'), 0o755);
  box.write('src/notes/empty', '');
  fs.rmSync(box.at('src/notes/scripts'), { recursive: true });
  await box.expect(3, 'setup --check');
  await box.expect(0, 'setup --yes');
  expect([box.files(copy), box.mode(`${copy}/SKILL.md`) & 0o100]).toEqual([box.files('src/notes'), 0o100]);
  expect(box.exists(`${copy}/scripts`)).toBe(false);
  await box.expect(0, 'undo --yes');
  expect([box.files(copy), box.mode(`${copy}/scripts/find.sh`) & 0o100]).toEqual([first, 0o100]);

  fs.rmSync(box.at('src'), { recursive: true });
  await box.expect(0, 'setup --all --yes');
  expect(box.files(copy)).toEqual(first);
});

test('a file that the user edited or added stays', async () => {
  const box = withSkill();
  await box.expect(0, 'setup src/m.json --yes');
  box.write(`${copy}/SKILL.md`, 'edited');
  box.write(`${copy}/mine.md`, 'added');
  box.write('src/notes/SKILL.md', head('notes', 'Better.'));
  await box.expect(3, 'setup --yes');
  expect((await box.run('doctor')).stdout).toContain('SKILL.md');
  expect((await box.run('migrate plan')).output).not.toMatch(/[\da-f]{64}/);
  await box.expect(3, 'remove kit --yes');
  expect(box.files(copy)).toEqual({ 'SKILL.md': 'edited', 'mine.md': 'added' });
});

test("the user's own skill of that name is left, and comes back after --force", async () => {
  const box = withSkill();
  box.write(`${copy}/SKILL.md`, 'mine');
  expect((await box.expect(3, 'setup src/m.json --yes')).output).toContain('was not written by mcprig');
  expect(box.files(copy)).toEqual({ 'SKILL.md': 'mine' });
  await box.expect(0, 'setup src/m.json --yes --force');
  expect(box.read(`${copy}/SKILL.md`)).toBe(head());
  await box.expect(0, 'remove kit --yes');
  expect(box.files(copy)).toEqual({ 'SKILL.md': 'mine' });
});

test.each([
  ['a name unlike its folder', (box) => box.write('src/notes/SKILL.md', head('other')), /must match its folder/],
  ['a name in capitals', (box) => box.write('src/notes/SKILL.md', head('Notes')), /lower-case/],
  ['no description', (box) => box.write('src/notes/SKILL.md', head('notes', '')), /needs a description/],
  ['no front matter', (box) => box.write('src/notes/SKILL.md', '# Notes'), /front matter/],
  ['a link that leads out', (box) => box.link(box.write('private', 'x'), 'src/notes/key'), /leads out/],
  ['a link that loops', (box) => box.link('.', 'src/notes/again'), /loop/],
  ['a path that leads out', (box) => box.write('src/m.json', { name: 'kit', skills: ['../notes'] }), /leads out/],
  ['a file over 2 MiB', (box) => box.write('src/notes/big', Buffer.alloc(2 ** 21 + 1)), /2 MiB/],
  ['201 files', (box) => Array.from({ length: 198 }, (_, at) => box.write(`src/notes/${at}`, '')), /200 files/],
])('%s is refused', async (_, spoil, message) => {
  const box = withSkill();
  spoil(box);
  expect((await box.expect(2, 'setup src/m.json --yes')).stderr).toMatch(message);
  expect(box.exists(copy)).toBe(false);
});

test("a teammate's fresh clone checks the skill, and takes out a dropped file", async () => {
  const box = machine([]);
  const cwd = box.repo('p');
  box.write('p/mcprig.json', { name: 'kit', scope: 'project', clients: ['claude-code'], skills: ['notes'] });
  box.write('p/notes/SKILL.md', head());
  box.write('p/notes/old.md', 'old');
  await box.expect(0, 'setup --yes', { cwd });
  box.git('p', 'add', '.');
  box.git('p', 'commit', '-m', 'Add the skill');

  const mate = machine([]);
  mate.git('.', 'clone', cwd, 'p');
  await mate.expect(0, 'setup --check', { cwd: 'p' });
  fs.rmSync(mate.at('p/notes/old.md'));
  await mate.expect(3, 'setup --check', { cwd: 'p' });
  await mate.expect(0, 'setup --yes', { cwd: 'p' });
  expect(mate.files(`p/${copy}`)).toEqual({ 'SKILL.md': head() });
});

test('at local scope git does not see the skill', async () => {
  const box = withSkill();
  const cwd = box.repo('p');
  await box.expect(0, 'setup ../src/m.json --scope local --yes', { cwd });
  expect([box.exists(`p/${copy}/SKILL.md`), box.git('p', 'status', '--short')]).toEqual([true, '']);
});

describe('a plugin folder', () => {
  function withPlugin(server) {
    const box = machine(['.claude', '.cursor']);
    box.write('kit/plugin.json', { name: 'kit' });
    box.write('kit/mcp.json', { mcpServers: { notes: { type: 'stdio', ...server } } });
    box.write('kit/skills/notes/SKILL.md', head());
    box.program('kit/bin/serve');
    return box;
  }

  test('gives every client its servers, with its root and data folders, and its skills', async () => {
    const box = withPlugin({ command: './bin/serve', args: ['${PLUGIN_ROOT}/a', '${PLUGIN_DATA}/db'] });
    await box.expect(0, 'setup kit --yes');
    const [root, data] = ['kit', '.local/share/mcprig/servers/kit'].map(box.at);
    expect(await box.launch(box.json('.cursor/mcp.json').mcpServers.notes)).toMatchObject({
      args: [`${root}/a`, `${data}/db`],
      cwd: root,
      env: { PLUGIN_ROOT: root, PLUGIN_DATA: data },
    });
    expect([box.exists(data), box.exists(`${copy}/SKILL.md`)]).toEqual([true, true]);
    await box.expect(0, 'setup --check');
    await box.expect(0, 'undo --yes');
    expect(Object.keys(box.files()).filter((file) => !file.startsWith('kit/'))).toEqual([]);
  });

  test.each([{ command: '../bin/serve' }, { command: './bin/serve', cwd: '${PLUGIN_ROOT}/..' }])(
    'cannot lead out of itself with %o',
    async (server) => {
      expect((await withPlugin(server).expect(2, 'setup kit --yes')).stderr).toContain('leads out of the plugin');
    },
  );
});
