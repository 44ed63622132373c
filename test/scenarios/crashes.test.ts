// Fails one change to the disk at a time: a sample of them, or with ALL_FAULTS=1 each, also in the binary.
// Client A has three files, one of them new; client B has one.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { intoBinary, intoBundle } from '../support/inject.ts';
import { machine } from '../support/machine.ts';
import { fixture } from '../support/sandbox.ts';

const setup = 'setup m.json --yes --no-probe';
const clientFiles = [
  ['.gemini/settings.json', '.gemini/GEMINI.md', '.gemini/policies/mcprig.toml'],
  ['.cursor/mcp.json'],
];

async function prepare(before, injector = intoBundle) {
  const box = machine([], { API_KEY: 'sk-live-12345' });
  box.write('.gemini/settings.json', fixture('bom.json'));
  box.write('.gemini/GEMINI.md', '# Mine\n');
  box.write('.cursor/mcp.json', fixture('own-options.json'));
  box.write('rules.md', 'Search first.');
  box.write('m.json', {
    mcpServers: { notes: { command: 'notes', secrets: ['API_KEY'] } },
    rules: 'rules.md',
    allowTools: { notes: ['search'] },
  });
  const log = path.join(box.base, 'faults');
  const start = injector(box, log);
  /** `upTo` lists the changes of a clean run, up to the one that is to fail. */
  const run = (args, kind = 'none', upTo = []) => start(args.split(' '), kind, upTo);
  for (const args of before) expect((await run(args)).code).toBe(0);
  const saved = path.join(box.base, 'saved');
  fs.cpSync(box.home, saved, { recursive: true });
  const reset = () => {
    fs.rmSync(box.home, { recursive: true });
    fs.cpSync(saved, box.home, { recursive: true });
  };
  return { box, run, reset, changes: () => fs.readFileSync(log, 'utf8').trim().split('\n') };
}

/** Each run draws another id for its secret file. */
const filesOf = (box) => JSON.parse(JSON.stringify(box.files()).replaceAll(/-[\da-f]{16}\b/g, ''));

const pick = (files, names) => names.map((name) => files[name]);

/** The last change to each client file, to the receipts (the commit) and to the journal; and one that varies by `turn`. */
function sampleOf(changes, turn) {
  const decisive = [...clientFiles.flat(), 'receipts.json', 'pending.json'].map(
    (file) => changes.findLastIndex((change) => change.includes(path.basename(file))) + 1,
  );
  expect(decisive).not.toContain(0);
  return new Set([...decisive, Math.ceil((changes.length * (turn + 1)) / 5)]);
}

const exhaustive = Boolean(process.env.ALL_FAULTS);

describe.each([
  ['setup', [], setup, ['kill', 'refuse', 'full', 'interrupt'], intoBundle],
  ['remove', [setup], 'remove --all --yes', ['kill', 'refuse'], intoBundle],
  ['undo', [setup], 'undo --yes', ['kill'], intoBundle],
  ...(exhaustive
    ? [
        ["the binary's setup", [], setup, ['kill', 'refuse', 'interrupt'], intoBinary],
        ["the binary's remove", [setup], 'remove --all --yes', ['kill', 'refuse'], intoBinary],
        ["the binary's undo", [setup], 'undo --yes', ['kill'], intoBinary],
      ]
    : []),
])('%s', (_, before, args, kinds, injector) => {
  test.each(kinds)('survives "%s"', { timeout: 600_000 }, async (kind) => {
    const { box, run, reset, changes } = await prepare(before, injector);
    const old = filesOf(box);
    expect((await run(args)).code).toBe(0);
    const [fresh, clean] = [filesOf(box), changes()];
    expect(clean.length).toBeGreaterThan(30);

    for (const step of exhaustive ? clean.map((_, at) => at + 1) : sampleOf(clean, kinds.indexOf(kind))) {
      reset();
      const { code, signal, output } = await run(args, kind, clean.slice(0, step));
      const about = `${kind} at ${step}, ${changes()[step - 1]}\n${output}`;
      if (kind === 'kill') expect(signal, about).toBe('SIGKILL');
      const now = filesOf(box);
      for (const name of clientFiles.flat()) expect([old[name], fresh[name]], about).toContain(now[name]);
      expect(output, about).not.toMatch(/^\s+at |sk-live/m);
      if (code === 0) expect(pick(now, clientFiles.flat()), about).toEqual(pick(fresh, clientFiles.flat()));
      else if (kind !== 'kill')
        expect([code, output.includes('Done')], about).toEqual([kind === 'interrupt' ? 130 : 1, false]);
      for (const names of kind === 'kill' || output.includes('next run') ? [] : clientFiles) {
        expect([pick(old, names), pick(fresh, names)], about).toContainEqual(pick(now, names));
      }

      const again = await run(args);
      expect(again.code, about + again.output).toBe(0);
      expect(filesOf(box), about).toEqual(fresh);
      const leftovers = fs
        .readdirSync(box.home, { recursive: true })
        .filter((name) => /tmp|pending|\.lock|lock\//.test(name));
      expect(leftovers, about).toEqual([]);
    }
  });
});

test('undo after a killed run takes back that run, and no earlier one', async () => {
  const { box, run, reset, changes } = await prepare(['add wiki --yes --no-probe -- notes']);
  const old = box.files();
  await run(setup);
  const clean = changes();
  const commit = clean.findIndex((change) => change.includes('receipts.json')) + 1;
  reset();
  await run(setup, 'kill', clean.slice(0, commit));
  expect(box.files()).not.toEqual(old);
  expect((await run('undo --yes')).stdout).toContain('was interrupted');
  expect(box.files()).toEqual(old);
});

test('a write that a nearly full disk cuts short does not land', async () => {
  const { box, run } = await prepare([]);
  const old = box.files();
  const { code, stderr } = await run('add wiki --yes --no-probe -- notes', 'short');
  expect([code, stderr]).toEqual([1, expect.stringContaining('the disk is full')]);
  expect(box.files()).toEqual(old);
});
