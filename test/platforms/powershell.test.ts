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

describe("a pack's installer", () => {
  const notes = { name: 'notes', mcpServers: { notes: { command: 'notes', args: [awkward] } }, rules: 'rules.md' };
  const install = async (script, ...args) => {
    const files = { 'server/rules.md': awkward, 'pre.ps1': script };
    const site = await published(notes, { files }, '--pre-install', 'pre.ps1');
    const box = machine();
    const result = await powershell(box, ['-File', `${site.folder}/install.ps1`, ...args]);
    return { box, result, pack: box.at('AppData/Local/mcprig/data/packs/notes') };
  };

  test("keeps the author's text as text", async () => {
    const { box, result, pack } = await install("'é ' + $env:MCPRIG_PACK_DIR; exit", '--yes');
    expect(result).toMatchObject({ code: 0, stdout: `<setup><${pack}/mcprig.json><--yes>` });
    expect(result.stderr).toContain(`é ${pack}`);
    expect(box.json(`${pack}/mcprig.json`)).toEqual(notes);
    expect(box.read(`${pack}/rules.md`)).toBe(awkward);
  });

  test.each([
    ['without consent', [], 2, /no terminal/],
    ['when the script fails', ['--yes'], 1, /failed with exit code 5/],
  ])('stops %s', async (_, args, code, message) => {
    const { result } = await install('exit 5', ...args);
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
  });
});
