import fs from 'node:fs';
import path from 'node:path';
import { errorCode, Failure, interruption } from './failure.ts';
import { folders } from './folders.ts';
import { type Host, tilde } from './host.ts';
import { exists, namesIn, readHead, tryStat } from './read.ts';
import { discard, removeEmptyFolders, stagingPath } from './write.ts';

export interface Lock {
  /** Throws if another process has taken the lock over, as one on another machine may after a long pause. */
  assertHeld: () => void;
  release: () => void;
}

/** How a client makes its `<file>.lock` folder: by `mkdir`, or by renaming one that holds an owner file into place. */
type LockStyle = 'empty' | 'owned';

const OWN_STALE_MS = 60_000;
const OWN_WAIT_MS = 600_000;
const CLIENT_STALE_MS = 10_000;
const CLIENT_WAIT_MS = 20_000;

/**
 * mcprig's own lock. A contender puts a ticket named after its process into the folder and holds the lock if that
 * ticket is the only live one. A ticket of this machine is deleted only once its process has ended.
 */
export async function takeOwnLock(host: Host, folder: string = path.join(folders(host).state, 'lock')): Promise<Lock> {
  const { hostname } = await import('node:os');
  const machine = `@${encodeURIComponent(hostname())}`;
  const mine = `${process.pid}.${readStartTime(process.pid)}${machine}`;
  const ticket = path.join(folder, mine);
  const isStale = createStaleCheck(OWN_STALE_MS);
  const isLive = (name: string): boolean => {
    const [file, pid] = [path.join(folder, name), Number.parseInt(name, 10)];
    const isHere = name.endsWith(machine);
    if (isHere ? !isRunning(pid, /^\d+\.(\d*)@/.exec(name)?.[1] ?? '') : isStale(file)) {
      discard(file);
      return false;
    }
    if (!isHere || !isStale(file)) return true;
    const fix = `Resume or end it, then run the command again. If it is not mcprig, delete ${tilde(host, file)}.`;
    throw new Failure('locked', `Another mcprig run (process ${pid}) holds the lock, and seems to be suspended.`, fix);
  };
  const contended = (): boolean => namesIn(folder).some((name) => name !== mine && isLive(name));

  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const taken = await poll(host, OWN_WAIT_MS, () => {
    if (contended()) return false;
    fs.writeFileSync(ticket, '', { mode: 0o600 });
    if (!contended()) return true;
    fs.unlinkSync(ticket);
    return false;
  });
  if (!taken)
    throw new Failure('locked', 'Another mcprig run is still writing.', 'Let it finish, then run the command again.');
  // While this hook is registered, write-file-atomic need not add and remove its signal handlers for every file.
  const unhook = (require('signal-exit') as typeof import('signal-exit')).onExit(() => discard(ticket));
  return keepFresh(ticket, ticket, () => {
    discard(ticket);
    unhook();
  });
}

/** The lock that Claude Code and Cline take: a folder `<file>.lock`, kept fresh, and stale after ten seconds. */
export async function takeClientLock(host: Host, file: string, style: LockStyle): Promise<Lock> {
  const folder = `${file}.lock`;
  const token = `${process.pid}.${Date.now()}`;
  // Named as a staged write, so that recovery deletes one that a killed run left.
  const aside = `${stagingPath(file)}.lock`;
  const owner = style === 'owned' ? path.join(folder, `owner.${token}`) : folder;
  const isStale = createStaleCheck(CLIENT_STALE_MS);
  const taken = await poll(host, CLIENT_WAIT_MS, () => {
    try {
      // Renamed first, so that only one contender reclaims it.
      if (isStale(folder)) fs.renameSync(folder, aside);
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
    }
    if (exists(aside)) fs.rmSync(aside, { recursive: true, force: true });
    // A rename would replace an empty folder, which is another program's lock.
    if (exists(folder)) return false;
    try {
      if (style === 'empty') fs.mkdirSync(folder);
      else {
        fs.mkdirSync(aside);
        fs.writeFileSync(path.join(aside, path.basename(owner)), token);
        fs.renameSync(aside, folder);
      }
      return true;
    } catch (error) {
      if (exists(aside)) fs.rmSync(aside, { recursive: true, force: true });
      if (['EEXIST', 'ENOTEMPTY'].includes(errorCode(error) ?? '') || exists(folder)) return false;
      throw error;
    }
  });
  if (!taken)
    throw new Failure('locked', `The client keeps holding ${folder}.`, 'Quit the client, then run the command again.');
  return keepFresh(folder, owner, () => {
    if (style === 'owned') discard(owner);
    removeEmptyFolders([folder]);
  });
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** `performance` would take a millisecond to load. */
function uptimeMs(): number {
  return process.uptime() * 1000;
}

async function poll(host: Host, limit: number, attempt: () => boolean): Promise<boolean> {
  for (const deadline = uptimeMs() + limit; !attempt(); await sleep(5 + Math.random() * 40)) {
    if (host.signal.aborted) throw interruption();
    if (uptimeMs() > deadline) return false;
  }
  return true;
}

function keepFresh(file: string, proof: string, remove: () => void): Lock {
  const timer = setInterval(() => fs.utimes(file, new Date(), new Date(), () => {}), 2000).unref();
  return {
    assertHeld() {
      if (!exists(proof))
        throw new Failure('lock-lost', 'This run lost its lock to another.', 'Run the command again.');
    },
    release() {
      clearInterval(timer);
      remove();
    },
  };
}

/**
 * Tells whether a lock's holder has stopped refreshing it. A live one stamps it with the present time, so a stamp far
 * in the future, after the clock was set back, is as stale as one far in the past.
 */
function createStaleCheck(limit: number): (file: string) => boolean {
  const seen = new Map<string, { stamp: number; since: number }>();
  return (file) => {
    const stamp = tryStat(file)?.mtimeMs;
    if (stamp === undefined) return false;
    if (seen.get(file)?.stamp !== stamp) seen.set(file, { stamp, since: uptimeMs() });
    return Math.max(Math.abs(Date.now() - stamp), uptimeMs() - (seen.get(file)?.since ?? 0)) > limit;
  };
}

/** `started` distinguishes the ticket's process from a later process with the same id. */
function isRunning(pid: number, started: string): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return false;
  }
  return started === '' || [started, ''].includes(readStartTime(pid));
}

/** A process's start time, or an empty string on systems without /proc. */
function readStartTime(pid: number): string {
  return readHead(`/proc/${pid}/stat`, 1024).split(') ').at(-1)?.split(' ')[19] ?? '';
}
