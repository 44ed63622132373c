import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { root } from '../build/bundle.ts';

export interface Finished {
  exitCode: number;
  output: string;
}

/** A throw-away home folder. Programs run in it with nothing but HOME and a PATH of one folder. */
export interface Home {
  at(file: string): string;
  read(file: string): string;
  write(file: string, content: string): void;
  run(argv: string[]): Promise<Finished>;
}

const clients = path.join(root, 'test', 'real-clients', 'node_modules');
export const hostClis: Record<string, string> = {
  claude: path.join(clients, `@anthropic-ai/claude-code-linux-${process.arch}`, 'claude'),
  codex: path.join(clients, '.bin', 'codex'),
};

/** Lends `use` a fresh home folder. Its PATH has Node, a stand-in for `npx`, `true` and the given programs. */
export async function withHome<Result>(
  use: (home: Home) => Promise<Result>,
  programs: Record<string, string> = {},
): Promise<Result> {
  const base = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'mcprig-bench-')));
  const env = { HOME: path.join(base, 'home'), PATH: path.join(base, 'bin') };
  const at = (file: string): string => path.join(env.HOME, file);
  try {
    for (const folder of Object.values(env)) fs.mkdirSync(folder);
    const links = { node: process.execPath, npx: '/bin/true', true: '/bin/true', ...programs };
    for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, path.join(env.PATH, name));
    return await use({
      at,
      read: (file) => fs.readFileSync(at(file), 'utf8'),
      write(file, content) {
        fs.mkdirSync(path.dirname(at(file)), { recursive: true });
        // Flushed, as a user's file would long have been, so that no timed fsync pays for it.
        fs.writeFileSync(at(file), content, { flush: true });
      },
      run: ([command = '', ...args]) =>
        new Promise((resolve) => {
          const options = { cwd: env.HOME, env, timeout: 120_000, maxBuffer: Number.POSITIVE_INFINITY };
          const child = execFile(command, args, options, (error, stdout, stderr) =>
            resolve({ exitCode: error ? Number(error.code) || 1 : 0, output: stdout + stderr || String(error ?? '') }),
          );
          child.stdin?.end();
        }),
    });
  } finally {
    fs.rmSync(base, { recursive: true, force: true, maxRetries: 3 });
  }
}
