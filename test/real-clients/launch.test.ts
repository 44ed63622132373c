import { expect, test } from 'vitest';
import { connected } from './support/connected.ts';
import { clients, machine } from './support/machine.ts';
import { trustProject } from './support/trust.ts';
import { witness } from './support/witness.ts';

const plain = ['two words', `it's "quoted"`, 'back\\slash', '8080', '1.10', 'a=b', '', '~/notes', 'é 日本'];
// Each is a reference in some client's notation. The client is started with x and X set.
const expandable = ['$x', 'pa$unset', '$(true)', '{env:X}'];
const braced = ['${X}', '${unset:-default}'];
const clientVariables = { x: 'expanded', X: 'EXPANDED' };
const asEnv = (values) => Object.fromEntries(values.map((value, index) => [`VALUE_${index}`, value]));

test.for(clients)('%s starts each server with its exact arguments, variables, folder and secret', async (id) => {
  const box = machine(id);
  const [simple, dollars, guarded] = ['simple', 'dollars', 'guarded'].map((name) => witness(box, name));
  const secret = `s3cret $x \${X} "two words" it's #1`;
  const mcpServers = {
    simple: { ...simple.server(...plain), env: asEnv(plain), cwd: box.bin, timeout: 60 },
    // In a manifest's env, the braced form names a secret.
    dollars: { ...dollars.server(...expandable, ...braced), env: asEnv(expandable) },
    guarded: { ...guarded.server(), secrets: ['NOTES_API_KEY'] },
  };

  const { output } = await box.setup({ mcpServers }, [], { env: { NOTES_API_KEY: secret } });
  const holders = Object.entries(box.files()).filter(([, text]) => text.includes('s3cret'));
  expect(holders.map(([file]) => file)).toEqual([expect.stringMatching(/^\.config\/mcprig\//)]);
  expect(output).not.toContain('s3cret');

  for (const server of [simple, dollars, guarded]) server.forget();
  await trustProject(box, id);
  expect(await connected(box, id, { env: clientVariables })).toEqual(['dollars', 'guarded', 'simple']);
  expect(simple.starts()[0]).toMatchObject({ args: plain, env: asEnv(plain), cwd: box.bin });
  expect(dollars.starts()[0]).toMatchObject({ args: [...expandable, ...braced], env: asEnv(expandable) });
  expect(guarded.starts()[0].env.NOTES_API_KEY).toBe(secret);
});
