// Appends how it was started to the file LOG. As `serve` it then is an MCP server with two tools; as `hook` it exits.
// Usage: node witness.mjs serve|hook LOG [ARG...]
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [role, log, ...args] = process.argv.slice(2);
const record = (event) => appendFileSync(log, `${JSON.stringify(event)}\n`);

// No annotations: a client may skip its approval for a tool that calls itself read-only.
const tool = (name) => ({ name, description: `The ${name} tool.`, inputSchema: { type: 'object', properties: {} } });
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'witness', version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [tool('look_up'), tool('wipe_out')] }),
  'tools/call': ({ name }) => {
    record({ called: name });
    return { content: [{ type: 'text', text: `The witness ran ${name}.` }] };
  },
};

record({ args, env: process.env, cwd: process.cwd() });
if (role === 'serve') {
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) continue;
    const answer = methods[method]
      ? { result: methods[method](params) }
      : { error: { code: -32601, message: 'Method not found' } };
    console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  }
}
