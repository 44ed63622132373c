// Fails every change to the disk in turn. Client A has three files, one of them new; client B has one.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { bundle, fixture, root } from '../support/sandbox.ts';

const setup = 'setup m.json --yes --no-probe';
const clientFiles = [
  ['.gemini/settings.json', '.gemini/GEMINI.md', '.gemini/policies/mcprig.toml'],
  ['.cursor/mcp.json'],
];

async function prepare(before) {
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
  const run = (args, FAULT = 'none 0') =>
    box.start(process.execPath, ['--require', path.join(root, 'test/support/fault.cjs'), bundle, ...args.split(' ')], {
      env: { FAULT, FAULT_LOG: log },
    }).done;
  for (const args of before) expect((await run(args)).code).toBe(0);
  const saved = path.join(box.base, 'saved');
  fs.cpSync(box.home, saved, { recursive: true });
  const reset = () => {
    fs.rmSync(box.home, { recursive: true });
    fs.cpSync(saved, box.home, { recursive: true });
  };
  return { box, run, reset, changes: () => fs.readFileSync(log, 'utf8').trim().split('\n') };
}

const pick = (files, names) => names.map((name) => files[name]);

describe.each([
  ['setup', [], setup, ['kill', 'refuse', 'full', 'interrupt']],
  ['remove', [setup], 'remove --all --yes', ['kill', 'refuse']],
  ['undo', [setup], 'undo --yes', ['kill']],
])('%s', (_, before, args, kinds) => {
  test.each(kinds)('survives "%s" at every step', { timeout: 600_000 }, async (kind) => {
    const { box, run, reset, changes } = await prepare(before);
    const old = box.files();
    expect((await run(args)).code).toBe(0);
    const [fresh, steps] = [box.files(), changes().length];
    expect(steps).toBeGreaterThan(30);

    // Neighbouring calls mostly fail alike, so a plain run takes every third; ALL_FAULTS=1 takes each.
    const stride = process.env.ALL_FAULTS ? 1 : 3;
    for (let step = 1 + (kinds.indexOf(kind) % stride); step <= steps; step += stride) {
      reset();
      const { code, output } = await run(args, `${kind} ${step}`);
      const about = `${kind} at ${step}, ${changes()[step - 1]}\n${output}`;
      const now = box.files();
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
      expect(box.files(), about).toEqual(fresh);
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
  const commit = changes().findIndex((change) => change.includes('receipts.json')) + 1;
  reset();
  await run(setup, `kill ${commit}`);
  expect(box.files()).not.toEqual(old);
  expect((await run('undo --yes')).stdout).toContain('was interrupted');
  expect(box.files()).toEqual(old);
});

test('a write that a nearly full disk cuts short does not land', async () => {
  const { box, run } = await prepare([]);
  const old = box.files();
  const { code, stderr } = await run('add wiki --yes --no-probe -- notes', 'short 0');
  expect([code, stderr]).toEqual([1, expect.stringContaining('the disk is full')]);
  expect(box.files()).toEqual(old);
});
