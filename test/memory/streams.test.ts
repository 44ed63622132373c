import fs from 'node:fs';
import { expect, test } from 'vitest';
import { binary, sandbox } from '../support/sandbox.ts';
import { connect, exported } from './connect.ts';

const shell = (box, script, options?) => box.start('sh', ['-c', script, binary], options).done;

async function withMemories(count, length) {
  const box = sandbox();
  const { call, client } = await connect(box);
  for (let number = 0; number < count; number++) await call('store', { content: `${number} `.padEnd(length, 'é ') });
  await client.close();
  return box;
}

test('a line of 12 MB stops the server with a clear message and exit 1, while a malformed one does not', async () => {
  const box = sandbox();
  const params = { name: 'store', arguments: { content: 'x'.repeat(12_000_000) } };
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`;
  expect(await box.run('memory serve', { input })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('10 MiB'),
  });
  expect(await box.run('memory serve', { input: 'not JSON\n{"id":1}\n' })).toMatchObject({ code: 0, stderr: '' });
});

test.runIf(fs.existsSync('/dev/full'))('an export to a full disk exits 1', async () => {
  const box = await withMemories(1, 10);
  expect(await shell(box, '"$0" memory export > /dev/full')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('disk is full'),
  });
});

test('an export whose last write is cut short exits 1', async () => {
  const box = await withMemories(1, 40_000);
  // The limit, in blocks of 512 bytes, leaves room for SQLite's 32 KiB index file.
  const result = await shell(box, 'ulimit -f 80; "$0" memory export > out');
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('incomplete') });
});

test('a long export is whole in a file and in a pipe, and a closed pipe stays quiet', async () => {
  const box = await withMemories(20, 30_000);
  expect((await shell(box, '"$0" memory export > out')).code).toBe(0);
  expect(await exported(box)).toHaveLength(20);
  expect(box.read('out') === (await box.run('memory export')).stdout).toBe(true);
  expect((await shell(box, '{ "$0" memory export; echo "exit $?" >&2; } | true')).stderr).toBe('exit 0\n');
});
