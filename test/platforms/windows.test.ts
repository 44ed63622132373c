// The real Windows binary and the real install.ps1, under wine.
import { describe, expect, test } from 'vitest';
import { version } from '../../package.json';
import { pwsh, releaseFolder, useWine, windowsUser } from './wine.ts';

useWine();

test('the binary starts', async () => {
  expect(await windowsUser().run(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

describe('install.ps1', () => {
  const env = { MCPRIG_BASE_URL: releaseFolder };
  const install = (user, ...args) =>
    user.start([pwsh, '-NoProfile', '-File', `${releaseFolder}\\install.ps1`, ...args], { env });
  const userPath = async (user) => (await user.start(['reg', 'query', 'HKCU\\Environment', '/v', 'Path'])).stdout;

  test("adds its folder to the user's PATH once, and keeps the variables in it", async () => {
    const user = windowsUser();
    await user.start(['reg', 'add', 'HKCU\\Environment', '/v', 'Path', '/t', 'REG_EXPAND_SZ', '/d', '%TEMP%\\x', '/f']);
    expect(await install(user, '--no-modify-path')).toMatchObject({ code: 0 });
    expect(await userPath(user)).toContain('REG_EXPAND_SZ    %TEMP%\\x\r\n');
    for (const _ of [1, 2]) expect(await install(user, '--version')).toMatchObject({ code: 0, stdout: `${version}\n` });
    expect(await userPath(user)).toContain(`REG_EXPAND_SZ    ${user.at('.local\\bin')};%TEMP%\\x\r\n`);
    expect(user.list('.local\\bin')).toEqual(['mcprig.exe']);
  });

  test('replaces a program that is running', async () => {
    const user = windowsUser();
    user.mkdir('.local\\bin');
    const line = `$exe = '${user.at('.local\\bin\\mcprig.exe')}'; Copy-Item (Get-Command node).Source $exe
      $old = Start-Process $exe '-e', 'setInterval(Date,999)' -NoNewWindow -PassThru
      & ${releaseFolder}\\install.ps1 --no-modify-path --version; "ended: $($old.HasExited)"; $old.Kill()`;
    const result = await user.start([pwsh, '-NoProfile', '-Command', line], { env });
    expect(result.stdout, result.stderr).toMatch(new RegExp(`${version}\\s+ended: False`));
  });
});
