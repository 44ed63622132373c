import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { connect, exported, memory, site } from './connect.ts';

const key = 'sk-test-12345';

/** A machine with two memories and a provider, which gives `answers` in turn. A number is an HTTP error. */
async function configured() {
  const box = sandbox({ MCPRIG_RETAG_API_KEY: key });
  const [answers, seen] = [[], []];
  const provider = await site(async (request, response) => {
    seen.push({ authorization: request.headers.authorization, ...(await json(request)) });
    const content = answers.shift();
    if (typeof content === 'number') response.writeHead(content).end(`{"error": {"message": "Bad key ${key}"}}`);
    else response.end(JSON.stringify({ choices: [{ message: { content } }] }));
  });
  await memory(box, 0, `settings retag-url ${provider.url}/v1/`);
  await memory(box, 0, 'settings retag-model small');
  box.repo('shop');
  const server = await connect(box, { cwd: 'shop' });
  await server.call('store', { content: 'Invoices', tags: ['Mine'] });
  await server.call('store', { content: 'Holidays', workspace: 'default' });
  return { box, provider, answers, seen, ...server };
}

test('a configured provider hears nothing from store, index, jobs, or a retag without consent', async () => {
  const { box, provider, call, find, finished } = await configured();
  box.write('shop/a.md', 'alpha');
  await call('index', { path: 'a.md' });
  box.write('shop/b.md', 'beta');
  await finished((await call('index', { path: '.', background: true })).job);
  expect(await find('beta')).toEqual(['b.md']);
  expect((await memory(box, 2, 'retag')).stderr).toContain('--yes');
  expect((await memory(box, 0, 'retag --dry-run')).stdout).toContain(`2 memories to small at ${provider.url}`);
  expect(provider.requests).toEqual([]);
});

test("retag adds searchable tags, keeps the caller's, and replaces only its own", async () => {
  const { box, provider, answers, seen, find } = await configured();
  const tags = async () => (await exported(box)).map((each) => each.tags.join());
  answers.push('```json\n["Billing", "mine"]\n```', '["leave"]', '{"tags": ["finance"]}');
  expect((await memory(box, 0, 'retag --yes --json --workspace shop')).json).toMatchObject({ retagged: 1 });
  expect(provider.requests).toEqual(['/v1/chat/completions']);
  expect(seen).toMatchObject([
    { authorization: `Bearer ${key}`, model: 'small', messages: [{}, { content: 'Invoices' }] },
  ]);
  expect(await find('billing', { tags: ['mine', 'billing'] })).toEqual(['Invoices']);

  await memory(box, 0, 'retag --yes');
  expect(await tags()).toEqual(['Mine,invoices,billing', 'holidays,leave']);
  await memory(box, 0, 'retag --yes --again --limit 1');
  expect(await tags()).toEqual(['Mine,invoices,finance', 'holidays,leave']);
  expect([await find('billing'), await find('mine')]).toEqual([[], ['Invoices']]);
});

test('a failure at the last memory changes none, and does not show the key', async () => {
  const { box, answers } = await configured();
  const before = await exported(box);
  for (const [answer, cause] of [
    [401, 'HTTP 401, Bad key ***'],
    ['I cannot.', 'no JSON array'],
  ]) {
    answers.push('["billing"]', answer);
    expect((await memory(box, 1, 'retag --yes')).stderr).toContain(cause);
  }
  expect(await exported(box)).toEqual(before);
});
