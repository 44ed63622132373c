import path from 'node:path';
import { unique } from '../formats/value.ts';
import { commonGitFolder } from '../host/git.ts';
import { within } from '../host/host.ts';
import { localFilePath } from '../sources/overrides.ts';
import type { Claim, Kind, Target } from './kind.ts';
/** Lines in `.git/info/exclude` that hide mcprig.local.json, and the files created at local scope, from git. */
export const excludeKind: Kind = {
  label: (names) => `the line ${unique(names).join(', ')}`,
  auxiliary: true,
  claims({ context, resolved: { setup }, earlier }) {
    const { project, scope, source } = setup;
    const [first] = earlier;
    if (scope === 'user' || !first) return [];
    const isOurs = (file: string): boolean =>
      !context.exists(file) || context.state.created[context.real(file)]?.file === true;
    const created = scope === 'local' ? unique(earlier.map(({ place }) => place.file)).filter(isOurs) : [];
    const overrides = [localFilePath(source) ?? []].flat().filter(context.exists);
    return [...created, ...overrides].flatMap((file) =>
      excludeLine(project as string, file).map((line): Claim => ({ ...line, owner: first.owner, setup })),
    );
  },
};

/** None for a file outside a git repository. */
export function excludeLine(project: string, file: string): Target[] {
  const relative = within(project, file);
  const git = relative && commonGitFolder(project);
  if (!git) return [];
  const line = `/${relative.split(path.sep).join('/')}`;
  const place = { file: path.join(git, 'info', 'exclude'), format: 'lines', shared: true } as const;
  return [{ kind: 'exclude', name: line, place, path: [line], value: true }];
}
