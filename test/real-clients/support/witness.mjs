// Appends how it was started to the file LOG. As `serve` it then is an MCP server; as `hook` it exits.
// Usage: node witness.mjs serve|hook LOG [--prefix NAME | ARG...]
// With a prefix, its tools are NAME_read and NAME_erase.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { responder } from './witness-protocol.mjs';

const [role, log, ...args] = process.argv.slice(2);
const record = (event) => appendFileSync(log, `${JSON.stringify(event)}\n`);

record({ args, env: process.env, cwd: process.cwd() });
if (role === 'serve') {
  const respond = responder(record, args[0] === '--prefix' ? [`${args[1]}_read`, `${args[1]}_erase`] : undefined);
  for await (const line of createInterface({ input: process.stdin })) {
    const answer = respond(JSON.parse(line));
    if (answer) console.log(answer);
  }
}
