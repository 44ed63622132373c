// Locks that are stale, suspended, lost or dated in the future.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { expectExit } from '../support/exit.ts';
import { machine, serverScript } from '../support/machine.ts';
import { binary, bundle } from '../support/sandbox.ts';

const ownLock = '.local/state/mcprig/lock';
const add = (name, client) => `add ${name} --yes --no-probe --client ${client} -- notes`;
const HOUR = 3_600_000;

function start(box, args) {
  const started = box.start(binary, args.split(' '));
  onTestFinished(() => void started.child.kill('SIGKILL'));
  return started;
}

/** Moves the time stamps of a folder and of all that it holds. */
function shift(folder, milliseconds) {
  const time = new Date(Date.now() + milliseconds);
  for (const name of [...fs.readdirSync(folder), '.']) fs.utimesSync(path.join(folder, name), time, time);
}

/** Source text that blocks until `condition` holds, or for 15 seconds. */
const waitFor = (condition) =>
  `for (let n = 0; n < 1500 && !(${condition}); n++) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);`;

const managed = async (box) =>
  (await box.expect(0, 'list --json')).json.servers.flatMap(({ name, managed }) => (managed ? name : [])).sort();

describe("mcprig's own lock", () => {
  /** Starts a run that stays in mid-write, inside a stand-in for Claude Code's CLI, until `proceed` is called. */
  async function holder(box) {
    const [entered, go] = ['../entered', '../go'].map((name) => JSON.stringify(box.at(name)));
    const body = `const fs = require('fs'); fs.writeFileSync(${entered}, ''); ${waitFor(`fs.existsSync(${go})`)} process.exit(1);`;
    box.program(`${box.bin}/claude`, process.execPath, body);
    box.write('.claude.json', { numStartups: 1 });
    const started = start(box, add('first', 'claude-code'));
    await vi.waitUntil(() => box.exists('../entered'), { timeout: 60_000, interval: 10 });
    return { ...started, proceed: () => box.write('../go', '') };
  }

  test('is never taken from a suspended run: the other run fails, and both can finish', async () => {
    const box = machine();
    const first = await holder(box);
    first.child.kill('SIGSTOP');
    shift(box.at(ownLock), -HOUR);
    const second = await start(box, add('second', 'cursor')).done;
    expect([second.code, box.exists('.cursor/mcp.json')], second.output).toEqual([1, false]);

    first.proceed();
    first.child.kill('SIGCONT');
    expectExit(0, await first.done);
    await box.expect(0, add('second', 'cursor'));
    expect(await managed(box)).toEqual(['first', 'second']);
  });

  test("is checked at the commit, so a run that lost it does not overwrite another's receipts", async () => {
    const box = machine();
    const first = await holder(box);
    first.child.kill('SIGSTOP');
    fs.rmSync(box.at(ownLock), { recursive: true });
    await box.expect(0, add('second', 'cursor'));
    first.proceed();
    first.child.kill('SIGCONT');
    expectExit(1, await first.done);
    expect(await managed(box)).toEqual(['second']);
    await box.expect(0, 'setup --check --all');
  });

  test('lets only one of two runs claim a server name', async () => {
    const box = machine(['.cursor', '.gemini', '../probing']);
    // Neither probe answers until both have begun, so both runs plan against the same receipts.
    const probing = JSON.stringify(box.at('../probing'));
    const meet = `const fs = require('fs'); fs.writeFileSync(${probing} + '/' + process.argv[2], '');
      ${waitFor(`fs.readdirSync(${probing}).length > 1`)} require(${JSON.stringify(serverScript)});`;
    box.program(box.notes, process.execPath, meet);
    const results = await Promise.all(
      ['cursor', 'gemini'].map((name) => {
        box.write(`${name}.json`, { name, clients: [name], mcpServers: { a: { command: 'notes', args: [name] } } });
        return box.run(`setup ${name}.json --yes`);
      }),
    );
    expect(results.filter(({ code }) => code === 0).length).toBe(1);
    expect(await managed(box)).toEqual(['a']);
    await box.expect(0, 'setup --all --yes --no-probe');
  });
});

test.each([
  ["another machine's mcprig", ownLock, '4242@another-machine'],
  ['Claude Code', '.claude.json.lock', undefined],
])('a lock that %s left before the clock was set back is recovered', { timeout: 40_000 }, async (_, folder, ticket) => {
  const box = machine([folder]);
  if (ticket) box.write(`${folder}/${ticket}`, '');
  shift(box.at(folder), 24 * HOUR);
  expectExit(0, await start(box, add('a', 'claude-code')).done);
});

// Cline fills a folder with an owner file and renames it into place. That rename succeeds over an empty folder.
describe("Cline's lock", () => {
  const settings = '.cline/data/settings/cline_mcp_settings.json';
  const lock = `${settings}.lock`;
  function locked() {
    const box = machine();
    const owner = `${process.pid}.${Date.now()}.3b241101-e2bb-4255-8caf-4136c566a962`;
    box.write(settings, '{}');
    box.write(`${lock}/owner.${owner}`, owner);
    return box;
  }

  test('is reclaimed when it is an hour old', async () => {
    const box = locked();
    shift(box.at(lock), -HOUR);
    await box.expect(0, add('a', 'cline,cursor'));
    expect(box.json(settings).mcpServers).toHaveProperty('a');
    expect(fs.readdirSync(path.dirname(box.at(settings)))).toEqual([path.basename(settings)]);
  });

  test('holds an owner file while mcprig writes, which is what keeps Cline out', async () => {
    const box = machine([]);
    box.write(settings, '{}');
    const spy = box.write(
      '../spy.cjs',
      `const fs = require('fs');
       for (const [api, name] of [[fs, 'renameSync'], [fs, 'rename'], [fs.promises, 'rename']]) {
         const real = api[name];
         api[name] = (from, to, ...rest) => {
           if (to.endsWith('/cline_mcp_settings.json')) fs.writeFileSync(__dirname + '/seen', fs.readdirSync(to + '.lock').join());
           return real(from, to, ...rest);
         };
       }`,
    );
    const result = await box.start(process.execPath, ['--require', spy, bundle, ...add('a', 'cline').split(' ')]).done;
    expectExit(0, result);
    expect([box.read('../seen'), box.exists(lock)]).toEqual([expect.stringMatching(/^owner\.\d+\./), false]);
  });

  test('blocks no other client, also after a run was killed while it waited', async () => {
    const box = locked();
    const fresh = setInterval(() => box.exists(lock) && shift(box.at(lock), 0), 500);
    onTestFinished(() => clearInterval(fresh));
    const waiting = start(box, add('a', 'cline,cursor'));
    await vi.waitUntil(() => box.exists('.cursor/mcp.json'), { timeout: 60_000, interval: 10 });
    waiting.child.kill('SIGKILL');
    await waiting.done;

    await box.expect(0, add('b', 'cursor'));
    expect(Object.keys(box.json('.cursor/mcp.json').mcpServers)).toEqual(['b']);
    expect([box.read(settings), fs.readdirSync(box.at(lock)).length]).toEqual(['{}', 1]);
  });
});
