import { spawn } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { tools } from './installed.ts';
import { until } from './until.ts';

/**
 * Starts a program in a PID namespace, so that `stop` ends all that it started. Graphics libraries find the account's
 * home folder whatever HOME says, so a throw-away one is mounted over it, unless this checkout is inside it.
 */
function contained(box, command, env) {
  const { homedir } = os.userInfo();
  const cover = tools.startsWith(`${homedir}/`) ? 'true' : `/bin/mount --bind "$HOME" '${homedir}'`;
  const namespaces = ['--pid', '--fork', '--mount-proc', '--kill-child'];
  const args = [...namespaces, 'sh', '-c', `${cover} && exec "$@"`, 'sh', ...command];
  const cache = { XDG_CACHE_HOME: box.at('.cache'), MESA_SHADER_CACHE_DISABLE: 'true' };
  const { child, done, text } = box.start('/usr/bin/unshare', args, {
    cwd: box.project,
    env: { ...box.clientEnv, ...cache, ...env },
  });
  const stop = async () => {
    child.kill('SIGKILL');
    return (await done).output;
  };
  onTestFinished(async () => void (await stop()));
  return { stop, text };
}

/** Zed starts every server when it opens a folder. */
export async function openZed(box, { env, isDone }) {
  const screen = spawn('/usr/bin/Xvfb', ['-displayfd', '1', '-screen', '0', '640x480x24', '-nolisten', 'tcp'], {
    env: { ...box.env, MESA_SHADER_CACHE_DISABLE: 'true' },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  onTestFinished(() => void screen.kill());
  const [display] = await once(screen.stdout, 'data');
  const zed = contained(box, ['zed', box.project], {
    DISPLAY: `:${String(display).trim()}`,
    XDG_RUNTIME_DIR: box.clientEnv.TMPDIR,
    ZED_ALLOW_EMULATED_GPU: '1',
    ZED_ALLOW_ROOT: 'true',
    ...env,
  });
  await until(isDone, 40_000);
  // Time for a server to start that should not.
  await sleep(1000);
  return zed.stop();
}

/** VS Code, as code-server in a browser. It starts no server by itself, so each listed one is started by hand. */
export async function openCode(box, { env, isDone, names, expected }) {
  const folder = path.join(tools, 'code-server');
  const entry = [path.join(folder, 'bin/node'), path.join(folder, 'share/code-server/out/node/entry.js')];
  const quiet = ['--disable-telemetry', '--disable-update-check', '--disable-workspace-trust'];
  // With this data folder it reads the desktop build's files.
  const flags = ['--auth=none', '--bind-addr=127.0.0.1:0', `--user-data-dir=${box.at('.config/Code')}`, ...quiet];
  const server = contained(box, [...entry, ...flags], env);
  const address = () => server.text.stdout.match(/listening on (http:\S+)/)?.[1];
  await until(address, 30_000);

  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({
    executablePath: '/usr/bin/chromium',
    args: ['--disable-gpu'],
    env: { HOME: box.clientEnv.TMPDIR, TMPDIR: box.clientEnv.TMPDIR, PATH: '/usr/bin:/bin' },
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${address()}?folder=${box.project}`);
  await page.waitForSelector('.monaco-workbench .statusbar');

  const input = page.locator('.quick-input-widget input');
  const row = (label) => page.locator('.quick-input-list').getByRole('option', { name: label });
  const choose = async (typed, label) => {
    await input.fill(typed, { timeout: 3000 });
    await row(label).first().click({ timeout: 3000 });
  };
  const listServers = async () => {
    await page.keyboard.press('Escape');
    await page.keyboard.press('F1');
    await choose('>MCP: List Servers', 'MCP: List Servers');
    await row(/Add Server/).waitFor({ timeout: 3000 });
  };
  // The list fills, file by file, some seconds after the window opens, and the window may take the keyboard meanwhile.
  const retrying = (step) => until(() => step().catch(() => false), 40_000);
  for (const name of new Set([...expected, ...names])) {
    await retrying(async () => {
      await listServers();
      await input.fill(name);
      if (expected.includes(name))
        await row(new RegExp(`^${name},`))
          .first()
          .waitFor({ timeout: 3000 });
      const stopped = row(new RegExp(`^${name}, Stopped`));
      if ((await stopped.count()) === 0) return true;
      await stopped.first().click({ timeout: 3000 });
      await row('Start Server').first().click({ timeout: 3000 });
      return true;
    });
  }
  await until(isDone, 15_000);
  await browser.close();
  return server.stop();
}
