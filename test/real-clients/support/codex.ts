import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Flags that spare each session some seconds of background work, none of which concerns servers, hooks or rules. */
export const quietCodex = ['analytics.enabled', 'features.plugins'].flatMap((key) => ['-c', `${key}=false`]);

/** Starts `codex app-server`, the interface of Codex's own editors, for as long as `talk(ask)` takes. */
async function withAppServer(box, talk, { cwd = box.project, env = {} } = {}) {
  box.mkdir('.codex');
  const child = spawn('codex', ['app-server', ...quietCodex], {
    cwd: box.at(cwd),
    env: { ...box.env, ...box.clientEnv, ...env },
  });
  onTestFinished(() => void child.kill());
  const closed = once(child, 'close');
  const errors = text(child.stderr);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);

  async function ask(method, params) {
    send({ id: method, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { id, result, error } = JSON.parse(line.value);
      if (id !== method) continue;
      if (error) throw new Error(`Codex refused ${method}: ${error.message}`);
      return result;
    }
    throw new Error(`Codex ended before it answered ${method}:\n${await errors}`);
  }

  await ask('initialize', { clientInfo: { name: 'mcprig-test', version: '1' } });
  send({ method: 'initialized' });
  const answer = await talk(ask);
  child.stdin.end();
  await closed;
  return answer;
}

/** Each server with the tools that it listed. Only a thread loads the project's own config. */
export function codexServers(box, options) {
  const talk = async (ask) => {
    const { thread } = await ask('thread/start', { ephemeral: true });
    return (await ask('mcpServerStatus/list', { threadId: thread.id })).data;
  };
  return withAppServer(box, talk, options);
}

export async function codexHooks(box) {
  const { data } = await withAppServer(box, (ask) => ask('hooks/list', { cwds: [box.project] }));
  return data[0].hooks;
}

/** Does what a user does in Codex's hook review: trusts every hook that is there now. */
export async function trustCodexHooks(box) {
  const hooks = await codexHooks(box);
  const value = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
  await withAppServer(box, (ask) =>
    ask('config/value/write', { keyPath: 'hooks.state', value, mergeStrategy: 'upsert' }),
  );
}
