import { rows } from './clients.ts';
import { mockModel } from './model.ts';
import { until } from './until.ts';

/**
 * Runs one whole non-interactive session of a real client against the mock model. With `call`
 * ({ server, tool, input }) the model asks for that tool. Nobody is there to approve it, so it runs only if it was
 * approved before, or in opencode and Cline, which approve every tool by default. `request` ({ name, input }) asks
 * for one of the client's own tools instead.
 */
export async function session(box, id, { call, request, ready, cwd, env, flags = [] } = {}) {
  const model = await mockModel(call ? { input: call.input ?? {}, ...rows[id].address(call) } : request, ready);
  const launch = await rows[id].session(model.url, box);
  const { code, output } = await box.client(id, [...launch.args, ...flags], { cwd, env: { ...launch.env, ...env } });
  if (code !== 0 || model.requests.length === 0) throw new Error(`${id} did not finish its session:\n${output}`);
  return { request: model.requests[0], context: JSON.stringify(model.requests[0]), result: model.result(), output };
}

/**
 * Starts a client once, in the project, so that it starts its servers. `shown` is what it told its model, or else its
 * user. It stays open until `isDone()`, or for a limited time. `names` are the servers to start by hand in an editor,
 * which must list those that are `expected`.
 */
export async function visit(box, id, { env, isDone, names, expected }) {
  const { ask, open, showTools } = rows[id];
  if (open) return { output: await open(box, { env, isDone, names, expected }) };
  // Some clients do not wait for their servers, so the model keeps the session open.
  const ready = () => until(isDone, 20_000);
  const ended = await (ask ? box.client(id, ask, { env }) : session(box, id, { env, ready, ...showTools }));
  await until(isDone, 3000);
  return { output: ended.output, shown: ask ? ended.output : `${ended.context}${ended.result}` };
}
