// PowerShell 7 on Linux, with Linux programs under the Windows build's name. The registry's PATH is out of its reach.
import { describe, expect, test } from 'vitest';
import { cuts, faults } from '../distribute/downloads.ts';
import { awkward, published } from '../distribute/packs.ts';
import { machine, release, smallBuilds } from '../distribute/release.ts';
import { powershell } from './tools.ts';

test('irm | iex installs, and a second run upgrades', async () => {
  const box = machine();
  const site = await release(box);
  const install = () => powershell(box, ['-Command', `irm ${site.url}/install.ps1 | iex; 'still open'`]);
  expect(await install()).toMatchObject({ code: 0, stdout: 'still open\n' });
  site.publish(smallBuilds('2.0.0'));
  expect((await install()).stderr).toContain('Installed mcprig 2.0.0-windows-x64');
  expect(box.inBin()).toEqual(['mcprig.exe']);
});

test.each(faults)('the previous install stays when %s', async (_, cause, message) => {
  const box = machine();
  const site = await release(box);
  box.write('.local/bin/mcprig.exe', 'previous');
  await cause(site);
  const result = await powershell(box, ['-File', `${site.folder}/install.ps1`, 'setup']);
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  expect(box.inBin()).toEqual(['mcprig.exe']);
  expect(box.read('.local/bin/mcprig.exe')).toBe('previous');
});

test('run as a file, it passes arguments on and returns the exit code', async () => {
  const box = machine({ CODE: '3' });
  const site = await release(box);
  const env = { MCPRIG_BASE_URL: site.folder, MCPRIG_INSTALL_DIR: 'my [own] tools' };
  const args = ['-File', `${site.folder}/install.ps1`, '--no-modify-path', 'setup', 'a b', '--yes'];
  expect(await powershell(box, args, env)).toMatchObject({ code: 3, stdout: '<setup><a b><--yes>' });
  expect(box.exists('my [own] tools/mcprig.exe')).toBe(true);
});

test('run as a script block, a failure is an error that leaves the terminal open', async () => {
  const box = machine({ CODE: '3' });
  const site = await release(box);
  const line = `& ([scriptblock]::Create((irm ${site.url}/install.ps1))) setup --client a,b`;
  const caught = await powershell(box, ['-Command', `try { ${line} } catch { "code $LASTEXITCODE" }`]);
  expect(caught.stdout).toMatch(/^<setup><--client><a,b>\s*code 3\n$/);
  expect((await powershell(box, ['-Command', line])).code).toBe(1);
});

test('a script that is cut off anywhere does not parse', async () => {
  const box = machine();
  const site = await release(box);
  const lengths = cuts(site.script('install.ps1').trimEnd());
  const command = `$text = Get-Content -Raw ${site.folder}/install.ps1
    @(${lengths} | Where-Object { try { $null = [scriptblock]::Create($text.Substring(0, $_)) } catch { $true } }).Count`;
  expect((await powershell(box, ['-Command', command])).stdout).toBe(`${lengths.length}\n`);
});

// The binary knows that it is on Linux, so here it runs the pack's other script. windows.test.ts has the .ps1 one.
describe("a pack's installer", () => {
  const notes = { name: 'notes', mcpServers: { notes: { command: 'true', args: [awkward] } } };
  const install = async (box, script, ...args) => {
    const site = await published(notes, { files: { 'pre.sh': script } }, '--pre-install', 'pre.sh');
    return powershell(box, ['-File', `${site.folder}/install.ps1`, '--client', 'cursor', '--no-probe', ...args]);
  };

  test("keeps the author's text as text", async () => {
    const box = machine();
    const pack = box.at('.local/share/mcprig/packs/notes');
    const result = await install(box, 'echo "é $MCPRIG_PACK_DIR"', '--yes', '--json');
    expect(result).toMatchObject({ code: 0, json: { ok: true }, stderr: expect.stringContaining(`é ${pack}`) });
    expect([box.json(`${pack}/mcprig.json`), box.inBin()]).toEqual([notes, ['mcprig.exe']]);
  });

  test.each([
    ['without consent', [], 2, /needs your consent/],
    ['when the script fails', ['--yes'], 1, /failed with exit code 5/],
  ])('stops %s', async (_, args, code, message) => {
    expect(await install(machine(), 'exit 5', ...args)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  test('installs nothing in a preview', async () => {
    const box = machine();
    expect(await install(box, 'exit 5', '--dry-run')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('exit 5'),
    });
    expect(box.exists('.local/bin')).toBe(false);
  });

  test('keeps a newer mcprig', async () => {
    const box = machine();
    box.write('.local/bin/mcprig.exe', '#!/bin/sh\necho 10.0.0\n', 0o755);
    expect(await install(box, 'exit 5', '--yes')).toMatchObject({ code: 0, stdout: '10.0.0\n' });
  });
});
