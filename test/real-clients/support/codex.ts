import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Puts one request to `codex app-server`, the interface of Codex's own editors, and returns the result. */
export async function askCodex(box, method, params, { cwd = box.project, env = {} } = {}) {
  box.mkdir('.codex');
  const child = spawn('codex', ['app-server'], { cwd: box.at(cwd), env: { ...box.env, ...box.clientEnv, ...env } });
  onTestFinished(() => void child.kill());
  const closed = once(child, 'close');
  const errors = text(child.stderr);
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);

  let answer = {};
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'mcprig-test', version: '1' } } });
  for await (const line of createInterface({ input: child.stdout })) {
    const message = JSON.parse(line);
    if (message.id === 1) {
      send({ method: 'initialized' });
      send({ id: 2, method, params });
    } else if (message.id === 2) {
      answer = message;
      child.stdin.end();
    }
  }
  await closed;
  if (!answer.result) throw new Error(`Codex failed ${method}: ${answer.error?.message ?? (await errors)}`);
  return answer.result;
}

export async function codexHooks(box) {
  const { data } = await askCodex(box, 'hooks/list', { cwds: [box.project] });
  return data[0].hooks;
}

/** Does what a user does in Codex's hook review: trusts every hook that is there now. */
export async function trustCodexHooks(box) {
  const hooks = await codexHooks(box);
  const value = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
  await askCodex(box, 'config/value/write', { keyPath: 'hooks.state', value, mergeStrategy: 'upsert' });
}
