import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * A scripted model on loopback, in the four APIs that the clients speak. It asks for `call` ({ name, input }) once, if
 * given, and otherwise says "Done." `requests` are those of the agent itself; `result()` is what the tool gave back.
 * Its first answer waits for `ready()`.
 */
export async function mockModel(call?, ready?) {
  const requests = [];
  let result: unknown;
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    const api = apis.find(({ path }) => request.url.match(path));
    if (!api) return void response.writeHead(404).end();
    const sent = JSON.parse(body);
    // A request without tools is a side job, such as naming the session.
    const isAgent = sent.tools?.length > 0;
    if (isAgent) {
      requests.push(sent);
      result ??= api.toolResult(sent);
      if (requests.length === 1) await ready?.();
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.reply(isAgent && requests.length === 1 ? call : undefined)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(api.ending);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, result: () => JSON.stringify(result) };
}

const done = 'Done.';

const anthropic = {
  path: /\/messages(\?|$)/,
  toolResult: ({ messages }) => messages.flatMap(({ content }) => content).find(({ type }) => type === 'tool_result'),
  reply: (call) => [
    {
      type: 'message_start',
      message: { id: 'm', role: 'assistant', model: 'mock', content: [], usage: { input_tokens: 1, output_tokens: 1 } },
    },
    {
      type: 'content_block_start',
      index: 0,
      content_block: call ? { type: 'tool_use', id: 'c', name: call.name, input: {} } : { type: 'text', text: '' },
    },
    {
      type: 'content_block_delta',
      index: 0,
      delta: call
        ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
        : { type: 'text_delta', text: done },
    },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ],
};

const responses = {
  path: /\/responses$/,
  toolResult: ({ input }) => input.find(({ type }) => type === 'function_call_output'),
  reply: (call) => [
    {
      type: 'response.output_item.done',
      item: call
        ? {
            type: 'function_call',
            call_id: 'c',
            namespace: call.namespace,
            name: call.name,
            arguments: JSON.stringify(call.input),
          }
        : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: done }] },
    },
    { type: 'response.completed', response: { id: 'r' } },
  ],
};

const chatCompletions = {
  path: /\/chat\/completions$/,
  toolResult: ({ messages }) => messages.find(({ role }) => role === 'tool'),
  reply(call) {
    const invocation = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const said = call
      ? { tool_calls: [{ index: 0, id: 'c', type: 'function', function: invocation }] }
      : { content: done };
    const choice = { index: 0, delta: { role: 'assistant', ...said }, finish_reason: call ? 'tool_calls' : 'stop' };
    return [{ id: 'r', object: 'chat.completion.chunk', model: 'mock', choices: [choice] }];
  },
  ending: 'data: [DONE]\n\n',
};

const gemini = {
  path: /:streamGenerateContent/,
  toolResult: ({ contents }) => contents.flatMap(({ parts }) => parts).find((part) => part.functionResponse),
  reply(call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: done };
    return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
  },
};

const apis = [anthropic, responses, chatCompletions, gemini];
