import fs from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { machine } from '../support/in-process.ts';
import { binary, bundle, fixture } from '../support/sandbox.ts';

const value = 'pa$word "${X}" 12345';
const entry = (box) => box.json('.cursor/mcp.json').mcpServers.notes;
const outsideSecrets = (box) =>
  JSON.stringify([
    Object.entries(box.files()).filter(([name]) => !name.includes('mcprig/secrets')),
    box.read('.local/state/mcprig/receipts.json'),
  ]);

describe('a secret', () => {
  test.each([
    ['the environment', ['--secret', 'API_KEY'], { API_KEY: value }, value],
    ['the env file', ['--secret', 'API_KEY', '--env-file', '../keys.env'], {}, 'pa$word 12345'],
    ['a secret-looking --env', ['--env', 'API_KEY=pa$word12345'], {}, 'pa$word12345'],
    ['a reference in a longer value', ['--env', 'API_KEY=db://me:${PW}@host'], { PW: value }, `db://me:${value}@host`],
    [
      'the environment, with a moved config folder',
      ['--secret', 'API_KEY'],
      { API_KEY: value, XDG_CONFIG_HOME: 'xdg' },
      value,
    ],
  ])('from %s reaches the server exactly, and stands nowhere else', async (_, flags, env, arriving) => {
    const box = machine();
    box.write('../keys.env', "API_KEY='pa$word 12345'\n");
    const options = { env: { ...env, XDG_CONFIG_HOME: env.XDG_CONFIG_HOME && box.at('xdg') } };
    const { output } = await box.expect(0, ['add', 'notes', '--yes', '--json', ...flags, '--', 'notes'], options);
    expect((await box.launch(entry(box))).env.API_KEY).toBe(arriving);
    expect(output + outsideSecrets(box) + JSON.stringify(box.starts().map((start) => start.args))).not.toContain(
      'word',
    );
    const [stored] = Object.keys(box.files()).filter((name) => name.includes('mcprig/secrets'));
    expect([box.mode(stored), box.mode(`${stored}/..`)]).toEqual([0o600, 0o700]);
    await box.expect(0, 'setup --check', { env: { XDG_CONFIG_HOME: options.env.XDG_CONFIG_HOME } });
  });

  test("goes to its own server alone, and a README's placeholder is a secret still to be given", async () => {
    const box = machine();
    box.write('m.json', {
      mcpServers: {
        notes: { command: 'notes', env: { API_KEY: '<YOUR_KEY>' } },
        wiki: { command: 'notes', secrets: ['WIKI_KEY'] },
      },
    });
    expect((await box.expect(1, 'setup m.json --yes')).stderr).toContain('needs the secrets API_KEY, WIKI_KEY');
    await box.expect(0, 'setup m.json --yes', { env: { API_KEY: 'first-key', WIKI_KEY: 'second-key' } });
    expect((await box.launch(entry(box))).env).not.toHaveProperty('WIKI_KEY');
  });

  test('is rotated only if the server starts with it; then it beats a stale shell, and doctor says so', async () => {
    const box = machine(['.cursor'], { API_KEY: 'first-key' });
    await box.expect(0, 'add notes --secret API_KEY --yes -- notes');
    expect((await box.expect(1, 'secret set notes API_KEY', { input: 'revoked-key\n' })).output).toMatch(
      /cannot open the database with \*\*\*/,
    );
    expect((await box.launch(entry(box))).env.API_KEY).toBe('first-key');
    expect((await box.expect(0, 'secret set notes API_KEY', { input: 'second-key\n' })).stdout).toContain(
      'Restart Cursor',
    );
    await box.expect(0, 'setup --yes');
    expect((await box.launch(entry(box))).env.API_KEY).toBe('second-key');
    expect((await box.expect(0, 'doctor')).stdout).toContain('this shell holds a different API_KEY');
    expect((await box.expect(2, 'secret set notes OTHER', { input: 'x' })).stderr).toContain('It has: API_KEY');
    await box.expect(0, 'undo --yes');
    expect((await box.launch(entry(box))).env.API_KEY).toBe('first-key');
  });

  test('that was rotated outlasts the old one in the manifest, and yields to a new one there', async () => {
    const box = machine();
    const write = (API_KEY) => box.write('m.json', { mcpServers: { notes: { command: 'notes', env: { API_KEY } } } });
    write('first-key');
    await box.expect(0, 'setup m.json --yes');
    await box.expect(0, 'secret set notes API_KEY', { input: 'second-key \n\n' });
    await box.expect(0, 'setup --yes');
    expect((await box.launch(entry(box))).env.API_KEY).toBe('second-key');
    write('third-key');
    await box.expect(0, 'setup --yes');
    expect((await box.launch(entry(box))).env.API_KEY).toBe('third-key');
  });

  test('that came from the env file follows that file, until it is set by hand', async () => {
    const box = machine();
    box.write('.env', 'API_KEY=first-key');
    await box.expect(0, 'add notes --secret API_KEY --env-file .env --yes -- notes');
    box.write('.env', 'API_KEY=second-key');
    await box.expect(3, 'setup --check');
    await box.expect(0, 'setup --yes');
    expect((await box.launch(entry(box))).env.API_KEY).toBe('second-key');
    fs.rmSync(box.at('.config/mcprig'), { recursive: true });
    await box.expect(0, 'secret set notes API_KEY', { input: 'third-key' });
    expect((await box.expect(0, 'setup --yes')).stdout).toContain('its env file has a different value');
    expect((await box.launch(entry(box))).env.API_KEY).toBe('third-key');
  });

  test.each([[[]], [['--force']]])(
    'in an argument is filled in at the start, and never shown, with %j',
    async (flags) => {
      const box = machine();
      const added = await box.expect(0, [
        'add',
        'notes',
        '--yes',
        ...flags,
        '--',
        'notes',
        'postgres://me:hunter2pw@db/x',
      ]);
      expect(added.output).toContain('visible in the process list');
      expect(added.output + (await box.expect(0, 'list --json')).output + box.read('.cursor/mcp.json')).not.toContain(
        'hunter2pw',
      );
      expect((await box.launch(box.json('.cursor/mcp.json').mcpServers.notes)).args).toEqual([
        'postgres://me:hunter2pw@db/x',
      ]);
      await box.expect(0, 'setup --check');
    },
  );

  test.each([
    [
      '.cursor/mcp.json',
      '{"mcpServers":{"w":{"command":"w","args":["--token","hunter2-a"],"env":{"DB":"hunter2-b"},"headers":{"X":"hunter2-c"}}}}',
    ],
    [
      '.cursor/mcp.json',
      '{\n"mcpServers": {\n"w": { "args": ["--api-key",\n"hunter2-a"],\n"url": "https://w/?key=hunter2-b" } // old "password": "hunter2-c"\n}}',
    ],
    ['.cursor/mcp.json', '{"mcpServers":{"w":{"args":["-e","DB=hunter2-a","db://u:p@ss/hunter2@h/x"]}}}'],
    ['.codex/config.toml', "[mcp_servers.w.env]\nDB = 'hunter2-a'\nPEM = '''\nhunter2-b\n'''"],
    ['.config/goose/config.yaml', 'extensions:\n  w:\n    envs:\n      DB: hunter2-a\nOPENAI_API_KEY: hunter2-b\n'],
  ])('of another server near our change in %s is not in the diff', async (name, text) => {
    const box = machine([]);
    box.write(name, text);
    const { stdout } = await box.expect(0, 'add notes --dry-run -- notes');
    expect(stdout).toContain('***');
    expect(stdout).not.toContain('hunter2');
  });
});

describe('an env file', () => {
  test.each([
    [
      'its own flag',
      { envFileFlag: '--dotenv' },
      (box) => ({ command: box.notes, args: ['--dotenv', box.at('.env')] }),
    ],
    ['the wrapper', {}, (box) => ({ args: ['run', '--env-file', box.at('.env'), '--', box.notes] })],
  ])('is used through %s once it exists, and --check notices', async (_, more, wanted) => {
    const box = machine();
    box.write('m.json', { mcpServers: { notes: { command: 'notes', envFile: '.env', ...more } } });
    await box.expect(0, 'setup m.json --yes');
    expect(entry(box)).toMatchObject({ command: box.notes, args: [] });
    box.write('.env', 'A=1');
    await box.expect(3, 'setup --check');
    expect((await box.expect(1, 'doctor')).stdout).toContain('does not load it');
    await box.expect(0, 'setup --yes');
    expect(entry(box)).toMatchObject(wanted(box));
    await box.expect(0, 'doctor');
  });

  test('has its values kept out of quoted standard error, as is a secret that a server logs in a URL', async () => {
    const box = machine(['.cursor'], { API_KEY: 'hunter2/+=' });
    box.write('.env', 'DB=hunter2-file');
    box.program(
      'loud',
      process.execPath,
      'console.error("saw", process.env.DB, encodeURIComponent(process.env.API_KEY));',
    );
    expect((await box.expect(1, 'add notes --secret API_KEY --env-file .env --yes -- ./loud')).stderr).toContain(
      'saw *** ***',
    );
  });
});

describe.each([
  ['the binary', [binary], true],
  [
    'a Node with no execve',
    [process.execPath, '--import', 'data:text/javascript,delete process.execve', '--', bundle],
    false,
  ],
])('mcprig run, in %s,', (_, [command, ...first], replacesItself) => {
  const run = (box, args, options?) => box.start(command, [...first, 'run', ...args], options);

  test('loads a dotenv file below the real environment, and prints nothing', async () => {
    const box = machine([], { NOTES_URL: 'real' });
    box.write('.env', Buffer.concat([Buffer.from('\ufeff'), fixture('credentials.env')]));
    const { child, done } = run(box, ['--env-file', '.env', '--', 'notes']);
    expect(await done).toMatchObject({ code: 0, output: '' });
    expect(box.starts()[0].env).toMatchObject({
      NOTES_API_KEY: 'pa$word # kept',
      NOTES_URL: 'real',
      EMPTY: '',
      SPACED: 'two words',
      SINGLE: '${NOT_EXPANDED}',
    });
    expect(box.starts()[0].pid === child.pid).toBe(replacesItself);
  });

  test('passes the exit code and signals through', async () => {
    const box = machine();
    expect((await run(box, ['--', 'sh', '-c', 'exit 42']).done).code).toBe(42);
    const { child, done, text } = run(box, ['--', 'sh', '-c', 'echo up; exec sleep 60']);
    await vi.waitUntil(() => text.stdout, { timeout: 60_000 });
    expect((await run(box, ['--', 'sh', '-c', 'kill -PIPE $$; exit 0']).done).code).not.toBe(0);
    child.kill('SIGTERM');
    expect((await done).signal).toBe('SIGTERM');
  });

  test.each([
    [['--', 'absent'], 1, /"absent" was not found/],
    [['--secrets', 'gone', '--', 'notes'], 1, /secret file .* is missing/],
    [['--secrets', '../x', '--', 'notes'], 1, /not the id/],
    [
      ['--env-file', 'bad.env', '--', 'notes'],
      1,
      /bad.env, line 2, column 3: the quote around the value of B is never closed/,
    ],
    [['--env-file', 'big.env', '--', 'notes'], 1, /limit of 1 MiB/],
    [['--env-file', 'gone.env', '--', 'notes'], 0, /does not exist; starting without it/],
    [['--', './orphan'], 1, /needs the interpreter/],
    [[], 2, /needs a command/],
  ])('explains %j on standard error', async (args, code, message) => {
    const box = machine();
    box.write('bad.env', 'A=1\nB="open');
    fs.writeFileSync(box.at('big.env'), Buffer.alloc(2 ** 20 + 1, '#'));
    box.program('orphan', '/gone/python');
    expect(await run(box, args).done).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
  });
});
