import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { connect, database } from './connect.ts';

test("the index skips key files, files that hold a secret, and what git's core.excludesFile names", async () => {
  const box = sandbox();
  box.repo('p');
  box.write('.gitconfig', '[core]\nexcludesFile = ~/my-ignores\n');
  box.write('my-ignores', 'private.txt\n');
  for (const name of ['id_ed25519_work', '.pgpass', 'terraform.tfstate', '.mcp.json', 'private.txt', 'README.md'])
    box.write(`p/${name}`, 'walrus');
  box.write('p/app.yaml', 'name: walrus\napi_key: q7Zp2Lx9Vb4Nw8Rt1Ky6Hd3Fs5Gm0JcA\n');
  const { call, find } = await connect(box, { cwd: 'p' });
  expect((await call('index', { path: '.' })).skipped).toEqual({
    'env or key file': 4,
    'holds a secret': 1,
    ignored: 2,
  });
  expect(await find('walrus')).toEqual(['README.md']);
});

test("forget erases a text from the database's files, while other servers run", async () => {
  const box = sandbox();
  const [first, second] = await Promise.all([connect(box), connect(box)]);
  const { id } = await first.call('store', { content: 'The vault opens with xylophonic.' });
  for (let number = 0; number < 50; number++) await second.call('store', { content: `Note ${number} stays.` });
  await first.call('forget', { id });
  const folder = path.dirname(box.at(database));
  expect(fs.readdirSync(folder).filter((name) => fs.readFileSync(path.join(folder, name)).includes('ylophon'))).toEqual(
    [],
  );
  expect((await second.call('search', { query: 'stays', limit: 50 })).results).toHaveLength(50);
});
