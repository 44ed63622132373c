import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { expect } from 'vitest';
import { isWindows, root, sandbox, systemPath } from './sandbox.ts';

export const serverScript = path.join(root, 'test/support/server.cjs');
export const realServer = (name) => path.join(root, 'node_modules/@modelcontextprotocol', name, 'dist/index.js');

/** A sandbox with the test server on PATH as `notes`, and with these clients' folders made. */
export function machine(folders = ['.cursor'], extraEnv = {}, runner?) {
  const box = sandbox(extraEnv, runner);
  box.mkdir(...folders);
  const program = (file, shebang = process.execPath, body = `require(${JSON.stringify(serverScript)});`) => {
    const script = box.write(file, `#!${shebang}\n${body}\n`, 0o755);
    return isWindows ? box.write(`${file}.cmd`, `@"${process.execPath}" "${script}" %*\r\n`) : script;
  };

  return {
    ...box,
    program,
    notes: program(path.join(box.bin, 'notes')),
    /** Runs the binary, and fails the test with its output unless it exits with `code`. */
    async expect(code, args, options?) {
      const result = await box.run(args, options);
      expect(result.code, result.output).toBe(code);
      return result;
    },
    /** What the test server logged at each start. */
    starts() {
      const log = path.join(box.base, 'starts');
      return fs.existsSync(log)
        ? fs
            .readFileSync(log, 'utf8')
            .split('\n')
            .slice(0, -1)
            .map((line) => JSON.parse(line))
        : [];
    },
    /** Starts a stored entry as a desktop client would, and returns what the server saw. */
    async launch(entry, cwd = '/') {
      const { code, output } = await box.start(entry.command, entry.args ?? [], {
        cwd,
        env: { PATH: isWindows ? systemPath : '/usr/bin:/bin', ...entry.env },
      }).done;
      expect(code, output).toBe(0);
      return this.starts().at(-1);
    },
    link(target, file) {
      fs.mkdirSync(path.dirname(box.at(file)), { recursive: true });
      fs.symlinkSync(target, box.at(file));
      return box.at(file);
    },
    /** Changes a JSON file as a client or the user would. */
    change(file, edit) {
      const value = box.json(file);
      edit(value);
      box.write(file, value);
    },
    /** The files below a folder that hold a text, mcprig's state included. */
    holding: (text, folder = '.') =>
      fs
        .readdirSync(box.at(folder), { recursive: true, encoding: 'utf8' })
        .filter((name) => !name.includes('mcprig/bin') && fs.lstatSync(path.join(box.at(folder), name)).isFile())
        .filter((name) => fs.readFileSync(path.join(box.at(folder), name)).includes(text)),
    mode: (file) => fs.statSync(box.at(file)).mode & 0o777,
    /** Each path in the home folder with its inode and time stamp. */
    stamps: () =>
      fs.readdirSync(box.home, { recursive: true, encoding: 'utf8' }).map((name) => {
        const { ino, mtimeNs } = fs.lstatSync(box.at(name), { bigint: true });
        return `${name} ${ino} ${mtimeNs}`;
      }),
  };
}

export function isRunning(pid) {
  if (isWindows) return spawnSync('tasklist', ['/nh', '/fi', `pid eq ${pid}`]).stdout.includes(` ${pid} `);
  if (process.platform !== 'linux') return /^\s*[^Z\s]/.test(spawnSync('/bin/ps', ['-o', 'stat=', '-p', pid]).stdout);
  return /^\d+ \(.*\) [^Z]/.test(
    fs.existsSync(`/proc/${pid}/stat`) ? fs.readFileSync(`/proc/${pid}/stat`, 'utf8') : '',
  );
}

export async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}
