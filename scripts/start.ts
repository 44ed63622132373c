// `npm start`: shows the main job for real, in a throw-away home folder. With arguments, runs the binary with them.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

const binary = join(import.meta.dirname, '..', 'dist', process.platform === 'win32' ? 'mcprig.exe' : 'mcprig');

const samples: Record<string, string> = {
  '.claude.json': '{\n  "numStartups": 41,\n  "mcpServers": {}\n}\n',
  '.codex/config.toml': '# My settings\nmodel = "small" # the cheap one\n',
  '.cursor/mcp.json':
    '{\n\t"mcpServers": {\n\t\t// the team\'s wiki\n\t\t"wiki": { "command": "wiki-mcp", "env": { "WIKI_TOKEN": "sample-token" } }\n\t}\n}\n',
};

const given = process.argv.slice(2);
process.exitCode = given.length > 0 ? passThrough(given) : demonstrate();

/** In the folder where the user typed `npm start`, and without the folders that npm puts on PATH. */
function passThrough(args: string[]): number {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const PATH = folders.slice(folders.findIndex((folder) => folder.endsWith('node-gyp-bin')) + 1).join(delimiter);
  return (
    spawnSync(binary, args, { stdio: 'inherit', cwd: process.env.INIT_CWD, env: { ...process.env, PATH } }).status ?? 1
  );
}

function demonstrate(): number {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'mcprig-demo-')));
  for (const [name, text] of Object.entries(samples)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  // An empty PATH, so that no client of this machine is found or called.
  const { TERM, NO_COLOR, CI, SystemRoot } = process.env;
  const env = { HOME: home, USERPROFILE: home, PATH: join(home, 'bin'), TERM, NO_COLOR, CI, SystemRoot };
  console.log(`\nA throw-away home folder with sample files of three clients: ${home}`);
  try {
    for (const command of ['setup builtin:memory --yes', 'setup --check']) {
      console.log(`\n$ mcprig ${command}`);
      const { status } = spawnSync(binary, command.split(' '), { stdio: 'inherit', cwd: home, env });
      if (status !== 0) return status ?? 1;
    }
    console.log('\nYour own files were not touched. To use it for real: npm run install:local');
    return 0;
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
