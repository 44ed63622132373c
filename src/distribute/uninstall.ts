import fs from 'node:fs';
import path from 'node:path';
import { removeWork } from '../engine/remove.ts';
import { note, type Run } from '../engine/run.ts';
import { scan } from '../engine/scan.ts';
import type { Step } from '../engine/step.ts';
import type { Work } from '../engine/work.ts';
import { unique } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import { tilde, variable } from '../host/host.ts';
import { exists, namesIn, realPath } from '../host/read.ts';
import { removeEmptyFolders } from '../host/write.ts';
import { unwrap } from '../launch/wrapper.ts';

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

  await warnOfDependants(run);
  const lines = shown.map((each) => `# then deletes ${tilde(host, each as string)}`);
  return {
    ...removeWork(run, 'all', 'self uninstall', await pathLineSteps(run)),
    besides: { lines: [...lines, '# this cannot be undone'], perform },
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

async function warnOfDependants(run: Run): Promise<void> {
  for (const { name, launch, client, setup } of (await scan(run)).entries) {
    const isWrapped = launch?.transport === 'stdio' && unwrap([launch.command, ...launch.args]);
    if (isWrapped && (!setup || setup.scope === 'project'))
      note(run, 'warn', `"${name}" starts through mcprig, and will stop working.`, client.id);
  }
}
