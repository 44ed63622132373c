// The MCP side of the witness servers, whatever their transport.

// No annotations: a client may skip its approval for a tool that calls itself read-only.
const tool = (name) => ({ name, description: `The ${name} tool.`, inputSchema: { type: 'object', properties: {} } });

/** Returns a function that answers one JSON-RPC message, or gives undefined for a notification. */
export function responder(record, tools = ['look_up', 'wipe_out']) {
  const methods = {
    initialize({ protocolVersion, clientInfo }) {
      record({ greeted: clientInfo.name });
      return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'witness', version: '1' } };
    },
    ping: () => ({}),
    'tools/list'() {
      record({ listed: true });
      return { tools: tools.map(tool) };
    },
    'tools/call'({ name }) {
      record({ called: name });
      return { content: [{ type: 'text', text: `The witness ran ${name}.` }] };
    },
  };
  return ({ id, method, params }) => {
    if (id === undefined) return undefined;
    const answer = methods[method]
      ? { result: methods[method](params) }
      : { error: { code: -32601, message: 'Method not found' } };
    return JSON.stringify({ jsonrpc: '2.0', id, ...answer });
  };
}
