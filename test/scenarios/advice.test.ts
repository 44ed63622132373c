// The next step that a command suggests must work, and must lose nothing.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { skillText } from '../support/repositories.ts';
import { MACHINE_FILE } from '../support/sandbox.ts';
import { hasTerminal, screenAfter, session } from '../support/terminal.ts';

const quietly = '--yes --no-probe';

function team(folders, mcpServers) {
  const box = machine(folders);
  const cwd = box.repo('p');
  box.write('p/mcprig.json', { scope: 'project', clients: ['claude-code', 'cursor', 'vscode'], mcpServers });
  return { ...box, here: (code, args) => box.expect(code, args, { cwd }) };
}

test('`sync --from` leaves a server alone if a client cannot hide the same tools', async () => {
  const box = machine(['.codex', '.cursor']);
  await box.expect(0, `add notes ${quietly} -- notes`);
  await box.expect(3, `edit notes --deny-tool write ${quietly}`);
  const before = box.files();
  const { stdout } = await box.expect(3, `sync notes --from codex ${quietly}`);
  expect(stdout).toContain('Cursor: notes cannot be restricted here as in Codex');
  expect((await box.expect(0, 'show notes')).stdout).toContain('Cursor cannot apply the same restrictions.');
  expect(box.files()).toEqual(before);
});

test("a server of the machine's file whose program is missing is named, diagnosed, and can be disabled", async () => {
  const box = machine();
  box.write(MACHINE_FILE, { mcpServers: { work: { command: 'absent' }, notes: { command: 'notes' } } });
  const { stderr } = await box.expect(1, `setup ${quietly}`);
  expect(stderr).toMatch(/work: The command "absent".*run: mcprig disable work\n/s);
  expect((await box.expect(0, 'doctor')).stdout).toContain('work is not set up');
  await box.expect(0, 'disable work --yes');
  expect(box.json(MACHINE_FILE).mcpServers.work).toEqual({ command: 'absent', disabled: true });
  await box.expect(0, 'setup --check');
  expect((await box.expect(0, 'doctor')).stdout).not.toContain('work is not set up');
});

test('a name that is taken comes with the command that frees it', async () => {
  const box = machine();
  await box.expect(0, `add memory ${quietly} -- notes`);
  expect((await box.expect(1, `setup builtin:memory ${quietly}`)).stderr).toContain('mcprig edit memory --rename NEW');
  await box.expect(0, `edit memory --rename graph ${quietly}`);
  await box.expect(0, `setup builtin:memory ${quietly}`);
});

test('a check that `setup` cannot satisfy does not suggest `setup`, and names only installed clients', async () => {
  const box = team(['.claude', '.cursor'], { wiki: { command: 'notes' } });
  await box.here(0, `setup ${quietly}`);
  box.write('p/mcprig.local.json', { mcpServers: { wiki: { disabled: true } } });
  await box.here(3, `setup ${quietly}`);
  const { stdout } = await box.here(3, 'setup --check');
  expect(stdout).toMatch(/→ Cursor: It reads wiki.*some steps are left for you; see above\.\n$/s);
});

test('a check says so when the files match and a secret is missing', async () => {
  const box = team(['.cursor'], { wiki: { command: 'notes', secrets: ['WIKI_TOKEN'] } });
  await box.here(0, `setup ${quietly}`);
  expect((await box.here(0, 'setup --check')).stdout).toMatch(/run `mcprig setup` in a terminal.*a secret is missing/s);
});

test("a local copy of a team's server clears the warning that suggests it", async () => {
  const box = team(['.claude'], { wiki: { command: 'notes' } });
  await box.here(0, `setup ${quietly}`);
  const codes = async () =>
    (await box.here(0, 'doctor --client claude-code --json')).json.checks
      .filter(({ name, status }) => name.startsWith('wiki') && status === 'warn')
      .map(({ code }) => code);
  expect(await codes()).toContain('needs-shell-path');
  await box.here(0, `setup --scope local --client claude-code ${quietly}`);
  expect(await codes()).toEqual(['needs-trust']);
});

test('`doctor` says where a launcher may have moved, and reports one that is gone once for all clients', async () => {
  const box = machine(['.claude', '.cursor']);
  const old = box.program('old/tool');
  await box.expect(0, `add work ${quietly} -- ${old}`);
  fs.rmSync(old);
  const { stdout } = await box.expect(3, `doctor --fix ${quietly}`);
  expect(stdout.match(/.*was not repaired/g)).toEqual(['! work in Claude Code, Cursor was not repaired']);
  const moved = box.program(`${box.bin}/tool`);
  expect((await box.expect(1, 'doctor')).stdout).toContain(`If ${moved} is the same program`);
});

test('a path in a suggested command is quoted', async () => {
  const box = machine();
  box.write('.cursor/mcp.json', { mcpServers: { a: { command: box.write('my tools/$a', ''), args: ['x'] } } });
  expect((await box.expect(1, 'doctor')).stdout).toContain("chmod +x ~/'my tools/$a'");
});

test.runIf(hasTerminal)('`list` does not suggest `sync` for a client that the user left out', async () => {
  const box = machine(['.claude', '.cursor']);
  await box.expect(0, `add notes ${quietly} -- notes`);
  await box.expect(0, 'remove notes --client cursor --yes');
  expect(await screenAfter(box, 'list')).not.toContain('mcprig sync');
  box.mkdir('.codex');
  expect(await screenAfter(box, 'list')).toContain('To fill the gaps, run: mcprig sync');
});

test.runIf(hasTerminal)('a diff that is longer than a screen is followed by a list of its changes', async () => {
  const box = machine(['.claude']);
  box.write('m.json', { name: 't', scope: 'user', rules: { text: 'A rule.\n'.repeat(60) } });
  const { screen } = await session(box, 'setup m.json --client claude-code', [['(Y/n)', 'n']]);
  expect(screen).toMatch(/\+A rule.*In short:\s+\+ add the rules: Claude Code/s);
});

test("`sync --from` records a hand edit of a managed server in the machine's file", async () => {
  const box = machine(['.codex', '.cursor']);
  await box.expect(0, `add notes -e LEVEL=info ${quietly} -- notes`);
  box.change('.cursor/mcp.json', ({ mcpServers }) => Object.assign(mcpServers.notes.env, { LEVEL: 'debug' }));
  await box.expect(0, `sync --from cursor ${quietly}`);
  expect(box.json(MACHINE_FILE).mcpServers.notes.env).toEqual({ LEVEL: 'debug' });
  expect(box.read('.codex/config.toml')).toContain('debug');
  await box.expect(0, 'setup --check');
});

test("a failed check of a team's files says to commit", async () => {
  const box = team(['.cursor'], { wiki: { command: 'notes' } });
  expect((await box.here(3, 'setup --check')).stdout).toContain('and commit what it changes');
});

test.runIf(hasTerminal)('the clients are chosen once for several skills', async () => {
  const box = machine(['.claude', '.codex']);
  for (const name of ['one', 'two']) box.write(`kit/skills/${name}/SKILL.md`, skillText(name));
  const answers = [
    ['Which clients?', ' \r'],
    ['(Y/n', 'y'],
  ];
  expect((await session(box, "add ./kit --skill '*'", answers)).code).toBe(0);
  expect([fs.existsSync(box.at('.claude/skills')), fs.readdirSync(box.at('.agents/skills'))]).toEqual([
    false,
    ['one', 'two'],
  ]);
});
