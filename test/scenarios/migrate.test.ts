import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { fixture } from '../support/sandbox.ts';

const file = '.cursor/mcp.json';
const kinds = ({ json }) => json.steps.map((step) => step.issues.map((issue) => issue.kind));

function drifted() {
  const box = machine([]);
  box.write(
    '.claude.json',
    fixture('drifted-claude.json')
      .toString()
      .replaceAll('/srv/', `${box.home}/`)
      .replaceAll('/opt/bin/notes', box.notes),
  );
  box.write('m.json', fixture('notes.mcprig.json'));
  for (const name of 'abcd') box.write(`proj-${name}/.notes/config.yaml`, 'the same everywhere');
  const entry = (name, config = box.json('.claude.json')) => config.projects[box.at(`proj-${name}`)].mcpServers.notes;
  return { box, entry };
}

describe('with a manifest', () => {
  test('only the drifted projects are flagged and rewritten, and undo reverses that', async () => {
    const { box, entry } = drifted();
    const [original, stamps] = [box.read('.claude.json'), box.stamps()];
    const planned = await box.expect(3, 'migrate plan m.json --json');
    expect(kinds(planned)).toEqual([['wrong-project'], ['renamed-variable', 'legacy-launch']]);
    expect(planned.json.steps[0]).toMatchObject({
      file: box.at('.claude.json'),
      pointer: expect.stringMatching(/^\/projects\/~1.*proj-b\/mcpServers\/notes$/),
      sha256: expect.stringMatching(/^[0-9a-f]{64}$/),
    });
    expect((await box.expect(3, 'migrate plan m.json')).stdout).toMatch(/^\+.*--config=.*proj-b/m);
    await box.expect(0, 'migrate apply m.json --dry-run');
    await box.expect(2, 'migrate apply m.json');
    await box.expect(2, 'migrate apply m.json --yes --id nope');
    expect(box.stamps()).toEqual(stamps);

    await box.expect(0, 'migrate apply m.json --yes');
    expect(entry('b').args).toEqual(['serve', `--config=${box.at('proj-b/.notes/config.yaml')}`]);
    expect(entry('d')).toEqual({
      command: box.notes,
      args: ['serve', '--config', box.at('proj-d/.notes/config.yaml')],
      env: { NOTES_DB: '/data/notes.db' },
    });
    expect(
      box
        .read('.claude.json')
        .split('\n')
        .filter((line) => /proj-[ac]":/.test(line)),
    ).toEqual(original.split('\n').filter((line) => /proj-[ac]":/.test(line)));
    await box.expect(0, 'migrate status m.json');
    await box.expect(0, 'setup ../m.json --check', { cwd: 'proj-d' });
    await box.expect(0, 'undo --yes');
    expect(box.read('.claude.json')).toBe(original);
  });

  test('a link to the right file is right, and a project that is gone is only noted', async () => {
    const { box, entry } = drifted();
    box.link(box.at('proj-b/.notes'), 'shortcut');
    box.change('.claude.json', (config) =>
      entry('b', config).args.splice(1, 1, `--config=${box.at('shortcut/config.yaml')}`),
    );
    fs.rmSync(box.at('proj-d'), { recursive: true });
    expect((await box.expect(0, 'migrate status m.json')).stdout).toContain('~/proj-d is gone');
  });

  test('with both names of a renamed variable set differently, neither is chosen', async () => {
    const { box, entry } = drifted();
    box.change('.claude.json', (config) => Object.assign(entry('d', config).env, { NOTES_DB: '/other.db' }));
    expect((await box.expect(3, 'migrate apply m.json --yes')).stdout).toContain('both are set');
    expect(entry('d').env).toEqual({ NOTES_DB_PATH: '/data/notes.db', NOTES_DB: '/other.db' });
  });

  test('a saved plan goes stale entry by entry, and a step that is done is skipped', async () => {
    const { box, entry } = drifted();
    const { stdout } = await box.expect(3, 'migrate plan m.json --json');
    box.write('plan.json', stdout);
    box.change('.claude.json', (config) => {
      config.numStartups++;
      entry('d', config).env.MINE = '1';
    });
    expect((await box.expect(1, 'migrate apply --plan ../plan.json --yes', { cwd: 'proj-a' })).stderr).toMatch(
      /proj-d.*is stale/,
    );
    expect([entry('b').args[1].includes('proj-b'), entry('d').command]).toEqual([true, 'python']);
    box.change('.claude.json', (config) => delete entry('d', config).env.MINE);
    expect((await box.expect(0, 'migrate apply --plan plan.json --yes')).stdout).toMatch(/proj-b.*already done/);
    expect(entry('d').command).toBe(box.notes);
  });

  test("a plan's own text is never written", async () => {
    const { box } = drifted();
    box.write(
      'plan.json',
      (await box.expect(3, 'migrate plan m.json --json')).stdout.replaceAll('"serve"', '"tampered"'),
    );
    await box.expect(1, 'migrate apply --plan plan.json --yes');
    expect(box.read('.claude.json')).not.toContain('tampered');
  });
});

describe('with no manifest', () => {
  test("a bare or dead launcher is resolved, and the user's references stay; a team's bare one is right", async () => {
    const box = machine([]);
    const cwd = box.repo('p');
    const bare = { command: 'notes', args: ['${env:HOME}'], env: { PORT: 80 } };
    box.write(file, {
      mcpServers: {
        bare,
        dead: { command: '/gone/v18/bin/notes' },
        lost: { command: 'absent' },
        good: { command: box.notes },
      },
    });
    box.write(`p/${file}`, { mcpServers: { team: { command: 'notes' } } });
    expect(kinds(await box.expect(3, 'migrate status --json', { cwd }))).toEqual([
      ['bare-launcher'],
      ['dead-launcher'],
    ]);
    await box.expect(0, 'migrate apply --yes', { cwd });
    expect(box.json(file).mcpServers).toMatchObject({
      bare: { ...bare, command: box.notes },
      dead: { command: box.notes },
      lost: { command: 'absent' },
    });
  });

  test('a command that is one list with its arguments keeps them', async () => {
    const box = machine([]);
    box.write('.vibe/config.toml', '[[mcp_servers]]\nname = "a"\ntransport = "stdio"\ncommand = ["notes", "x"]\n');
    await box.expect(0, 'migrate apply --yes');
    expect(box.read('.vibe/config.toml')).toContain(`command = "${box.notes}"\nargs = ["x"]`);
  });

  test('a repair whose server does not start is left out, and the others land', async () => {
    const box = machine([]);
    box.write(file, { mcpServers: { good: { command: 'notes' }, bad: { command: 'notes', env: { MODE: 'crash' } } } });
    await box.expect(1, 'migrate apply --yes');
    expect(box.json(file).mcpServers).toMatchObject({ good: { command: box.notes }, bad: { command: 'notes' } });
  });

  test('a plain-text secret moves only by --id, and a later set-up keeps delivering it', async () => {
    const box = machine([]);
    box.write(file, { mcpServers: { notes: { command: box.notes, env: { API_KEY: 'the-only-copy', MODE: 'fast' } } } });
    const { json, output } = await box.expect(3, 'migrate plan --json');
    expect(output + (await box.expect(3, 'migrate plan')).output).not.toContain('the-only-copy');
    await box.expect(0, 'migrate apply --yes');
    expect(box.read(file)).toContain('the-only-copy');
    await box.expect(0, `migrate apply --yes --id ${json.steps[0].id}`);
    await box.expect(0, 'add notes --yes -- notes v2');
    expect(box.read(file)).not.toContain('the-only-copy');
    expect(await box.launch(box.json(file).mcpServers.notes)).toMatchObject({
      args: ['v2'],
      env: { API_KEY: 'the-only-copy', MODE: 'fast' },
    });
  });

  test('a hand edit is found by its receipt; ignore silences it until the entry changes', async () => {
    const box = machine();
    await box.expect(0, 'add notes --yes -- notes serve');
    box.change(file, ({ mcpServers }) => mcpServers.notes.args.push('--mine'));
    await box.expect(3, 'doctor --migrate-mcp');
    const [{ id }] = (await box.expect(3, 'migrate status --json')).json.steps;
    await box.expect(0, `migrate ignore ${id}`);
    await box.expect(0, 'migrate status');
    box.change(file, ({ mcpServers }) => mcpServers.notes.args.push('--more'));
    await box.expect(3, 'migrate status');
    await box.expect(0, 'migrate apply --yes');
    await box.expect(0, 'setup --check');
  });

  test("after a repair of a managed entry's dead launcher, the set-up matches", async () => {
    const box = machine();
    const old = box.program('old/notes');
    await box.expect(0, 'add notes --yes -- notes', { env: { PATH: box.at('old') } });
    fs.rmSync(old);
    await box.expect(0, 'migrate apply --yes');
    await box.expect(0, 'setup --check');
  });
});
