import path from 'node:path';
import { unique, uniqueBy } from '../formats/value.ts';
import { commonGitFolder } from '../host/git.ts';
import { within } from '../host/host.ts';
import type { Claim, Kind } from './kind.ts';

/** At local scope, a file that mcprig creates in the project is kept out of git by a line in `.git/info/exclude`. */
export const excludeKind: Kind = {
  label: (names) => `the line ${unique(names).join(', ')}`,
  auxiliary: true,
  claims({ context, resolved: { setup }, earlier }) {
    const project = setup.scope === 'local' ? setup.project : undefined;
    return uniqueBy(earlier, ({ place }) => place.file).flatMap(({ place: { file }, owner }): Claim[] => {
      const relative = project && within(project, file);
      const git = relative && commonGitFolder(project);
      if (!git || (context.exists(file) && !context.state.created[context.real(file)]?.file)) return [];
      const line = `/${relative.split(path.sep).join('/')}`;
      const place = { file: path.join(git, 'info', 'exclude'), format: 'lines', shared: true } as const;
      return [{ kind: 'exclude', name: line, owner, setup, place, path: [line], value: true }];
    });
  },
};
