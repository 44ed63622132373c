// `npm start`: shows the main job for real, in a throw-away home folder. With arguments, runs the binary with them.
import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { binary, type Demo, story, withDemo } from './demo.ts';

const given = process.argv.slice(2);
process.exitCode = given.length > 0 ? passThrough(given) : await withDemo(demonstrate);

/** In the folder where the user typed `npm start`, and without the folders that npm puts on PATH. */
function passThrough(args: string[]): number {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const PATH = folders.slice(folders.findIndex((folder) => folder.endsWith('node-gyp-bin')) + 1).join(delimiter);
  return (
    spawnSync(binary, args, { stdio: 'inherit', cwd: process.env.INIT_CWD, env: { ...process.env, PATH } }).status ?? 1
  );
}

function demonstrate({ home, mcprig, env }: Demo): number {
  console.log('\nA throw-away home folder with five clients, and a few hand-made entries.');
  for (const { command, paste, asks, exitCode } of story) {
    const line = `mcprig ${command}${asks ? ' --yes' : ''}`;
    console.log(`\n$ ${paste ? `echo '${paste}' |\n  ` : ''}${line}`);
    const { status } = spawnSync(mcprig, line.split(' ').slice(1), {
      cwd: home,
      env,
      input: paste,
      stdio: [paste ? 'pipe' : 'inherit', 'inherit', 'inherit'],
    });
    if (status !== exitCode) return 1;
  }
  console.log('\nYour own files were not touched. To use it for real: npm run install:local');
  return 0;
}
