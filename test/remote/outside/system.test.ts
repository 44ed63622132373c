import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { machine } from '../../support/machine.ts';
import { binary } from '../../support/sandbox.ts';
import { entryIn, publicText, reaches } from '../clients.ts';
import { ca, front, guarded, library, tls } from '../servers.ts';

test('the real `pass` gives the key at each start, from the store that the shell named', async () => {
  const box = machine();
  const server = await guarded('first-key-12345');
  const env = { PATH: '/usr/bin:/bin', GNUPGHOME: box.at('../gnupg'), PASSWORD_STORE_DIR: box.at('../store') };
  const shell = async (script) => {
    const { code, output } = await box.start('/bin/sh', ['-ec', script], { env }).done;
    expect(code, output).toBe(0);
  };
  onTestFinished(() => shell('gpgconf --kill gpg-agent'));
  await shell(`mkdir -m 700 "$GNUPGHOME"
    gpg --batch --passphrase '' --quick-generate-key me@example.com future-default default never
    pass init me@example.com
    echo ${server.key} | pass insert --echo wiki`);
  await box.expect(0, ['add', 'wiki', server.url, '--header', 'Authorization: Bearer ${KEY}', '--yes']);
  const { output } = await box.expect(0, 'secret set wiki KEY --yes --from-command -- pass show wiki', { env });
  expect(output + publicText(box) + JSON.stringify(box.files())).not.toContain(server.key);

  server.key = 'second-key-12345';
  // The bridge must also get by when the agent has yet to be started.
  await shell(`echo ${server.key} | pass insert --echo --force wiki; gpgconf --kill gpg-agent`);
  expect(await reaches(box, entryIn(box, '.cursor/mcp.json'))).toBe(true);
});

test("a certificate in the system's store is trusted by the probe and by the bridge", async () => {
  const box = machine(['.config/Claude']);
  const { url } = await front(library(), undefined, tls);
  box.write('../certs/ca-certificates.crt', fs.readFileSync(ca));
  // The store is replaced for that one process, in a mount namespace of its own.
  const script = `/bin/mount --bind '${box.base}/certs' /etc/ssl/certs && exec "$@"`;
  const withStore = (...argv) => ({ command: '/usr/bin/unshare', args: ['-rm', 'sh', '-c', script, 'sh', ...argv] });
  const add = withStore(binary, 'add', 'wiki', url, '--yes');
  const { code, output } = await box.start(add.command, add.args).done;
  expect(code, output).toBe(0);
  const { command, args } = entryIn(box);
  expect(await reaches(box, withStore(command, ...args))).toBe(true);
  await expect(reaches(box, { command, args })).rejects.toThrow('UNABLE_TO_VERIFY');
});
