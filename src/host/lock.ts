import fs from 'node:fs';
import path from 'node:path';
import { errorCode, Failure, interruption } from './failure.ts';
import { folders } from './folders.ts';
import type { Host } from './host.ts';
import { namesIn, statOf } from './read.ts';
import { discard } from './write.ts';

export type Release = () => void;

const OWN_STALE_MS = 60_000;
const OWN_WAIT_MS = 600_000;
const CLIENT_STALE_MS = 10_000;
const CLIENT_WAIT_MS = 20_000;

/**
 * mcprig's own lock. A contender puts a ticket named after its process into the folder and holds the lock if that
 * ticket is the only live one. A dead holder's ticket is deleted by name, so recovery cannot evict a live holder.
 */
export async function takeOwnLock(host: Host): Promise<Release> {
  const folder = path.join(folders(host).state, 'lock');
  const { hostname } = await import('node:os');
  const machine = `@${encodeURIComponent(hostname())}`;
  const mine = `${process.pid}${machine}`;
  const ticket = path.join(folder, mine);
  const isLive = (name: string): boolean => {
    const dead = name.endsWith(machine) && !isRunning(Number.parseInt(name, 10));
    if (!dead && ageOf(path.join(folder, name)) < OWN_STALE_MS) return true;
    discard(path.join(folder, name));
    return false;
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
  if (!taken) throw new Failure('Another mcprig run is still writing.', 'Let it finish, then run the command again.');
  return keepFresh(ticket, () => discard(ticket));
}

/** The lock that Claude Code and Cline take: a folder `<file>.lock`, kept fresh, and stale after ten seconds. */
export async function takeClientLock(host: Host, file: string): Promise<Release> {
  const folder = `${file}.lock`;
  const remove = (): void => {
    try {
      fs.rmdirSync(folder);
    } catch {
      // Gone already, or left to go stale.
    }
  };
  const taken = await poll(host, CLIENT_WAIT_MS, () => {
    if (ageOf(folder) > CLIENT_STALE_MS) remove();
    try {
      fs.mkdirSync(folder);
      return true;
    } catch (error) {
      if (errorCode(error) === 'EEXIST') return false;
      throw error;
    }
  });
  if (!taken) throw new Failure(`The client keeps holding ${folder}.`, 'Quit the client, then run the command again.');
  return keepFresh(folder, remove);
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function poll(host: Host, limit: number, attempt: () => boolean): Promise<boolean> {
  for (const deadline = Date.now() + limit; !attempt(); await sleep(5 + Math.random() * 40)) {
    if (host.signal.aborted) throw interruption();
    if (Date.now() > deadline) return false;
  }
  return true;
}

function keepFresh(file: string, remove: () => void): Release {
  const timer = setInterval(() => fs.utimes(file, new Date(), new Date(), () => {}), 2000).unref();
  return () => {
    clearInterval(timer);
    remove();
  };
}

function ageOf(file: string): number {
  return Date.now() - (statOf(file)?.mtimeMs ?? Date.now());
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}
