import { expect, test } from 'vitest';
import { connected } from './support/connected.ts';
import { clients, machine } from './support/machine.ts';
import { remoteServer } from './support/remote.ts';
import { trustProject } from './support/trust.ts';

// Codex has no SSE transport.
const transportsOf = (id) => (id === 'codex' ? ['http'] : ['http', 'sse']);

/** A manifest with one running server for each of the client's transports, named after it. */
async function remoteManifest(box, id, headers, required = headers) {
  const mcpServers = {};
  for (const type of transportsOf(id))
    mcpServers[type] = { type, url: await remoteServer(box, type, required), headers };
  return { mcpServers };
}

const env = { WIKI_TOKEN: 's3cret-token', WIKI_KEY: 's3cret-key' };
const headers = { Authorization: 'Bearer ${WIKI_TOKEN}', 'X-Api-Key': '${WIKI_KEY}', 'X-Team': 'docs' };
const expanded = { Authorization: `Bearer ${env.WIKI_TOKEN}`, 'X-Api-Key': env.WIKI_KEY, 'X-Team': 'docs' };

test.for(clients.filter((id) => id !== 'cline'))(
  '%s connects to server-everything with header secrets that it takes from its own environment',
  async (id) => {
    const box = machine(id);

    await box.setup(await remoteManifest(box, id, headers, expanded), [], { env });
    const clientFiles = Object.entries(box.files()).filter(([file]) => !file.startsWith('.config/mcprig/'));
    expect(clientFiles.filter(([, text]) => text.includes('s3cret'))).toEqual([]);

    await trustProject(box, id);
    expect(await connected(box, id, { env })).toEqual(transportsOf(id));
  },
);

// Cline's CLI has no way to refer to a variable.
test('cline connects to server-everything with a plain header', async () => {
  const box = machine('cline');

  await box.setup(await remoteManifest(box, 'cline', { 'X-Team': 'docs' }));

  expect(await connected(box, 'cline')).toEqual(['http', 'sse']);
});
