import path from 'node:path';
import { unique, uniqueBy } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import { projectRoot } from '../host/git.ts';
import { type Host, within } from '../host/host.ts';
import { cached } from '../host/memo.ts';
import { exists, folderId, MiB, namesIn, readHead, realPath } from '../host/read.ts';
import { listSetupReceipts, setupsAt } from './setups.ts';
import type { ConfigFile, Move, Setup, State } from './state.ts';

/** Updates the state's paths for a home folder or projects that have been renamed or moved. */
export function followMoves(host: Host, stored: State): State {
  const homeMoves = movesOfHome(host, stored.home ?? formerHome(host, stored));
  const inThisHome = moved(stored, homeMoves);
  // A launcher that was found for another home may still work, and would tie this one to it.
  const setups =
    homeMoves.length > 0 ? inThisHome.setups.map((setup) => ({ ...setup, launchers: {} })) : inThisHome.setups;
  const state: State = { ...inThisHome, setups, home: [host.home, realPath(host.home)] };
  return moved(state, movesOfProjects(host, state));
}

/** Where a project was before its moves, latest first. */
export function formerPaths({ moves = [] }: State, project: string): string[] {
  let current = project;
  return moves.toReversed().flatMap(({ from, to }) => {
    const earlier = mover([{ from: to, to: from }])(current);
    if (earlier === current) return [];
    current = earlier;
    return [earlier];
  });
}

export function movesOfHome(host: Host, was: State['home']): Move[] {
  const real = realPath(host.home);
  // A state folder that a variable has put elsewhere may serve several homes.
  const cameAlong = was && within(host.home, folders(host).state) !== undefined && was[1] !== real;
  if (!cameAlong) return [];
  return uniqueBy(
    [
      { from: was[0], to: host.home },
      { from: was[1], to: real },
    ],
    ({ from }) => from,
  ).filter(({ from, to }) => from !== to);
}

/**
 * Guesses the old home for a state that records none: the folder above its user-scope files, if they exist here too.
 */
function formerHome(host: Host, { setups, receipts }: State): State['home'] {
  const ids = new Set(setups.filter(({ scope, configFile }) => scope === 'user' && !configFile).map(({ id }) => id));
  const files = unique(
    receipts
      .filter(({ owners, place }) => place.locked || ids.has(owners[0]?.setup ?? ''))
      .map(({ place }) => place.file),
  );
  const state = within(host.home, folders(host).state);
  if (
    !state ||
    files.some(
      (file) => within(realPath(host.home), realPath(path.dirname(file))) !== undefined || within(host.home, file),
    )
  )
    return undefined;
  const candidates = files.flatMap((file) =>
    [...file.matchAll(/[\\/](?=\.|Library[\\/]|AppData[\\/])/g)]
      .filter(({ index }) => exists(path.join(host.home, file.slice(index))))
      .map(({ index }) => file.slice(0, index)),
  );
  const home = candidates.find((folder) => folder && (!exists(folder) || exists(path.join(folder, state))));
  return home ? [home, realPath(home)] : undefined;
}

/**
 * Finds moved projects. If a project's path is missing or is now a different folder, looks for the same folder in the
 * current project and next to the old path.
 */
function movesOfProjects(host: Host, state: State): Move[] {
  const gone = state.setups.filter(
    ({ project, projectId }) => project && (projectId ? folderId(project) !== projectId : !exists(project)),
  );
  if (gone.length === 0) return [];
  const here = projectRoot(host, host.cwd);
  const foldersIn = cached(
    (parent) =>
      new Map(namesIn(parent).map((name) => [folderId(path.join(parent, name)), realPath(path.join(parent, name))])),
  );
  const moves = gone.flatMap((setup): Move[] => {
    const from = setup.project as string;
    const isHere =
      here &&
      ((setup.projectId && setup.projectId === folderId(here)) || (!exists(from) && holdsOurFiles(state, setup, here)));
    const to = isHere ? here : setup.projectId && foldersIn(path.dirname(from)).get(setup.projectId);
    return to ? [{ from, to }] : [];
  });
  return uniqueBy(moves, ({ from }) => from);
}

/** After a move to another disk: whether a folder has the uncommitted files that a setup wrote, with their values. */
function holdsOurFiles(state: State, setup: Setup, folder: string): boolean {
  if (setup.scope !== 'local' || setupsAt(state, { scope: 'local', project: folder }).length > 0) return false;
  const own = listSetupReceipts(state, setup.id).flatMap(({ kind, place, value }) => {
    const relative = kind === 'exclude' ? undefined : within(setup.project as string, place.file);
    return relative ? [{ file: path.join(folder, relative), value }] : [];
  });
  return (
    own.length > 0 &&
    own.every(({ file, value }) => {
      const text = readHead(file, MiB);
      return (
        (
          JSON.stringify(value)
            .replaceAll(/\\./g, ' ')
            .match(/[\w/.-]{4,}/g) ?? []
        ).every((word) => text.includes(word)) && text !== ''
      );
    })
  );
}

function moved(state: State, moves: Move[]): State {
  if (moves.length === 0) return state;
  const move = mover(moves);
  return {
    ...state,
    setups: state.setups.map((setup) => movedSetup(setup, move)),
    receipts: state.receipts.map((receipt) => movedPlace(receipt, move)),
    created: movedCreated(state.created, move),
    moves: [...(state.moves ?? []), ...moves],
  };
}

type Mover = (file: string) => string;

export function mover(moves: Move[]): Mover {
  return (file) =>
    moves.reduce(
      (current, { from, to }) =>
        `${current}${path.sep}`.startsWith(from + path.sep) ? to + current.slice(from.length) : current,
      file,
    );
}

export function movedSetup(setup: Setup, move: Mover): Setup {
  const { source, project, configFile, folder, origin } = setup;
  const optional = (file: string | undefined): string | undefined => file && move(file);
  return {
    ...setup,
    source: optional(source),
    project: optional(project),
    configFile: optional(configFile),
    origin: optional(origin),
    repository: optional(setup.repository),
    folder: move(folder),
  };
}

export function movedPlace<Item extends { place: ConfigFile }>(item: Item, move: Mover): Item {
  return { ...item, place: { ...item.place, file: move(item.place.file) } };
}

export function movedCreated(created: State['created'], move: Mover): State['created'] {
  return Object.fromEntries(
    Object.entries(created).map(([file, each]) => [move(file), { ...each, folders: each.folders?.map(move) }]),
  );
}
