import fs from 'node:fs';
import path from 'node:path';
import { removeWork } from '../engine/remove.ts';
import { note, type Run } from '../engine/run.ts';
import { type Entry, scan } from '../engine/scan.ts';
import type { Step } from '../engine/step.ts';
import type { Work } from '../engine/work.ts';
import { unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { tilde, variable } from '../host/host.ts';
import { exists, namesIn, realPath } from '../host/read.ts';
import { removeEmptyFolders } from '../host/write.ts';
import { programName } from '../launch/resolve.ts';

/** The end of each line that install.sh adds to a shell's start-up file. */
const PATH_MARK = ' # added by mcprig';

/** `remove --all` and the PATH line; then, if nothing was left registered, mcprig's own files. */
export async function uninstallWork(run: Run, purge: boolean): Promise<Work> {
  const { host } = run;
  const { state, config, data } = folders(host);
  // By name, since a folder that a variable chose may hold other things too.
  const lasting = [path.join(config, 'secrets'), path.join(data, 'memory')];
  const own = [
    ...['receipts.json', 'journal', 'backups', 'lock'].map((name) => path.join(state, name)),
    path.join(data, 'bin'),
    path.join(data, 'packs'),
  ];
  const binary = host.self.script ? undefined : realPath(host.self.executable);
  const doomed = [...own, ...(purge ? lasting : [])];
  const shown = [binary, state, ...doomed.filter((each) => !each.startsWith(state + path.sep))].filter(
    (each) => each && exists(each),
  );

  const perform: NonNullable<Work['besides']>['perform'] = async (plan) => {
    if (run.problems.length > 0 || plan.steps.some((step) => step.action === 'edited')) {
      note(run, 'warn', 'mcprig itself stays, since some of what it set up is still registered.');
      return undefined;
    }
    for (const each of doomed) fs.rmSync(each, { recursive: true, force: true });
    for (const folder of [state, config, data])
      removeEmptyFolders([folder, ...(host.platform === 'win32' ? [path.dirname(folder)] : [])]);
    const kept = lasting.filter((folder) => namesIn(folder).length > 0).map((folder) => tilde(host, folder));
    if (kept.length > 0) note(run, 'info', `Kept: ${kept.join(', ')}.`);
    if (!binary) return 'Its set-ups and state are gone. To finish, run: npm uninstall --global mcprig';
    if (host.platform === 'win32')
      return `Windows keeps a running program: delete ${binary}, and take its folder off your PATH.`;
    fs.rmSync(binary, { force: true });
    return 'mcprig is uninstalled.';
  };

  const lines = shown.map((each) => `# then deletes ${tilde(host, each as string)}`);
  return {
    plan: removeWork(run, 'all', 'self uninstall', await pathLineSteps(run)).plan,
    besides: { lines: [...lines, ...(await dependants(run)), '# this cannot be undone'], perform },
  };
}

async function pathLineSteps(run: Run): Promise<Step[]> {
  const { host } = run;
  const zsh = unique([host.home, variable(host, 'ZDOTDIR') ?? host.home]);
  const fish = path.join(
    variable(host, 'XDG_CONFIG_HOME') ?? path.join(host.home, '.config'),
    'fish/conf.d/mcprig.fish',
  );
  const files = [
    ...['.profile', '.bashrc', '.bash_profile', '.bash_login'].map((name) => path.join(host.home, name)),
    ...zsh.flatMap((folder) => ['.zshrc', '.zshenv', '.zprofile'].map((name) => path.join(folder, name))),
    fish,
  ];
  const steps: Step[] = [];
  for (const file of unique(files.filter(exists).map(realPath))) {
    const place = { file, format: 'lines' } as const;
    const lines = await run.open(place).then(
      ({ document }) => Object.keys(document.get([]) ?? {}),
      () => undefined,
    );
    if (!lines)
      note(
        run,
        'warn',
        `${tilde(host, file)} could not be read; take out any line that ends in "${PATH_MARK.trim()}".`,
      );
    for (const line of lines?.filter((each) => each.endsWith(PATH_MARK)) ?? []) {
      steps.push({
        action: 'remove',
        kind: 'line',
        name: line,
        clients: [],
        place,
        path: [line],
        before: true,
        edits: [{ path: [line], before: true }],
      });
    }
  }
  return steps;
}

/** Entries that start mcprig and that `remove --all` leaves. The user's own may hold the only way to a moved secret. */
async function dependants(run: Run): Promise<string[]> {
  const staying = (await scan(run)).entries.filter(({ launch, setup }) => {
    const words = launch?.transport === 'stdio' ? [launch.command, ...launch.args].slice(0, 3) : [];
    return (!setup || setup.scope === 'project') && words.some((word) => /^mcprig(?:\.cjs)?$/.test(programName(word)));
  });
  const label = ({ name, client }: Entry): string => `"${name}" in ${client.name}`;
  const own = staying.filter(({ scope }) => scope !== 'project');
  if (own.length > 0 && !run.options.force) {
    throw new Failure(
      `These entries of your own start through mcprig, and would stop working: ${own.map(label).join(', ')}.`,
      `Nothing was changed. Remove or rewrite them first (their secrets are in ${tilde(run.host, path.join(folders(run.host).config, 'secrets'))}), or add --force.`,
    );
  }
  return staying.map((entry) => `# ${label(entry)} starts through mcprig, and stops working`);
}
