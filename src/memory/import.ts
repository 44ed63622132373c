import { randomBytes } from 'node:crypto';
import path from 'node:path';
import * as z from 'zod';
import { decode } from '../formats/encoding.ts';
import { sha256 } from '../formats/sha256.ts';
import { quotePosix } from '../formats/shell.ts';
import type { Json } from '../formats/value.ts';
import { isMap, unique } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import { attempt, type Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { absolutePath, tilde } from '../host/host.ts';
import { exists, readBytes, tryStat } from '../host/read.ts';
import type { Database, Entry } from './database.ts';
import { withDatabase } from './database.ts';
import { countMemories, findSameText, insertEntry, withDerivedTags } from './entries.ts';
import { limits } from './limits.ts';
import { existingWorkspace, recordProject } from './projects.ts';
import type { ImportOptions, Outcome } from './types.ts';
import { impliedWorkspace, PERSONAL, sharedDefault } from './workspace.ts';

// `memory import`: an export of mcprig's, or the file of @modelcontextprotocol/server-memory.

const text = z.string().refine((value) => value.isWellFormed() && !value.includes('\0'), 'must be text');

const shapes = {
  memory: z.object({
    content: text.refine((value) => value.trim() !== '', 'must not be blank'),
    id: text.min(1).max(limits.id).optional(),
    tags: z.array(text).optional(),
    created: z.iso.datetime({ offset: true }).optional(),
    // A path from another operating system is kept as it is, until the user runs `memory move`.
    workspace: text
      .refine(
        (name) => [sharedDefault.project, PERSONAL].includes(name) || path.win32.isAbsolute(name),
        'must be an absolute path, default or personal',
      )
      .optional(),
  }),
  entity: z.object({ name: text, entityType: text, observations: z.array(text) }),
  relation: z.object({ from: text, to: text, relationType: text }),
};

type Imported = z.output<typeof shapes.memory>;
/** `isChosen` says that the user has named its workspace. */
type Placed = Imported & { workspace: string; isChosen: boolean };

export function importFile(host: Host, given: string, { workspace, dryRun }: ImportOptions): Promise<Outcome> {
  const memories = readMemories(host, given);
  return withDatabase(host, async (database) => {
    const chosen = workspace === undefined ? undefined : existingWorkspace(host, database, workspace);
    const here = chosen ?? impliedWorkspace(host, host.cwd).project;
    const placed = memories.map((memory) => ({
      ...memory,
      workspace: chosen ?? memory.workspace ?? here,
      isChosen: chosen !== undefined,
    }));
    const projects = unique(placed.map((each) => each.workspace));
    const imported = dryRun
      ? placed.filter((memory) => newId(database, memory)).length
      : database.write(() => {
          for (const project of projects)
            if (database.all('SELECT 1 FROM projects WHERE path = ?', project).length === 0)
              recordProject(database, project);
          return placed.filter((memory) => put(database, memory)).length;
        });
    const [skipped, into] = [
      placed.length - imported,
      projects.length === 1 ? tilde(host, projects[0] as string) : `${projects.length} workspaces`,
    ];
    const lines = [
      `${dryRun ? 'Would import' : 'Imported'} ${countMemories(imported)} into ${into}${skipped > 0 ? `; ${skipped} already stored` : ''}.`,
      ...projects
        .filter((each) => path.win32.isAbsolute(each) && !exists(each))
        .map(
          (each) =>
            `${each} is not on this machine. To move its memories to a local folder, run: mcprig memory move ${quotePosix(each)} FOLDER`,
        ),
      ...(!chosen && memories.some((memory) => !memory.workspace)
        ? ['To make these memories visible in every project, import with: --workspace personal']
        : []),
    ];
    return { lines: lines.map((line) => printable(line)), fields: { imported, skipped, workspaces: projects } };
  });
}

/** Reads every line before any is stored. */
function readMemories(host: Host, given: string): Imported[] {
  const file = absolutePath(host, host.cwd, given);
  if (tryStat(file)?.isDirectory())
    throw usageFailure(
      `${given} is a folder.`,
      "Name an export, or server-memory's file. To search a folder, ask a client to index it.",
    );
  const bytes = readBytes(file, limits.importBytes, given);
  if (!bytes) throw usageFailure(`There is no file ${given}.`, 'Check the path.');
  const whole = attempt(() => decode(bytes).text);
  if (whole === undefined)
    throw usageFailure(
      `${given} is not valid UTF-8 text.`,
      'Nothing was imported. Save the file as UTF-8.',
      'invalid-file',
    );
  return whole.split('\n').flatMap((line, at) => {
    const refuse = (cause: string): Failure =>
      usageFailure(
        `${given}, line ${at + 1}: ${cause}.`,
        'Nothing was imported. Correct or delete that line.',
        'invalid-file',
      );
    if (line.trim() === '') return [];
    const value: Json | undefined = attempt(() => JSON.parse(line));
    if (!isMap(value)) throw refuse('it is not a JSON object');
    const { data, error } = (
      value.type === 'entity' || value.type === 'relation' ? shapes[value.type] : shapes.memory
    ).safeParse(value);
    if (!data) throw refuse(`"${error.issues[0]?.path.join('.')}" is not valid (${error.issues[0]?.message})`);
    const memories = 'content' in data ? [data] : fromGraph(data);
    if (memories.some(({ content }) => Buffer.byteLength(content) > limits.contentBytes))
      throw refuse(`it has a memory of more than ${limits.contentBytes / 1024} KiB`);
    return memories;
  });
}

/** Each observation and each relation becomes a memory, tagged with the names in it. */
function fromGraph(item: z.output<typeof shapes.entity> | z.output<typeof shapes.relation>): Imported[] {
  const note = (content: string, ...names: string[]): Imported => ({
    content,
    tags: withDerivedTags(
      content,
      names.filter((name) => name && name.length <= limits.tag),
    ),
  });
  if ('from' in item) return [note(`${item.from} ${item.relationType} ${item.to}`, item.from, item.to)];
  const { name, entityType, observations } = item;
  return (observations.length > 0 ? observations.map((each) => `: ${each}`) : ['']).map((each) =>
    note(`${name} (${entityType})${each}`, name, entityType),
  );
}

/** The id to store a memory under: its own, unless another memory has that id. Undefined if it is already stored. */
function newId(database: Database, { id, content, workspace, isChosen }: Placed): string | undefined {
  if (id === undefined) return findSameText(database, workspace, content) ? undefined : randomBytes(8).toString('hex');
  const ids = [id, sha256(`${id}\0${workspace}\0${content}`).slice(0, 16)];
  const holders = ids.map((each) => database.all<Entry>('SELECT * FROM entries WHERE id = ? AND part = 0', each)[0]);
  // A memory that was moved to another workspace after an earlier import is not imported again.
  return holders.some((each) => each?.content === content && (each.workspace === workspace || !isChosen))
    ? undefined
    : ids[holders.indexOf(undefined)];
}

function put(database: Database, memory: Placed): boolean {
  const { content, workspace, tags = withDerivedTags(content, []) } = memory;
  const id = newId(database, memory);
  if (id === undefined) return false;
  const derived = withDerivedTags(content, []);
  const created = memory.created && new Date(memory.created).toISOString();
  insertEntry(
    database,
    { id, part: 0, workspace, path: null, line: null, created, tags: JSON.stringify(tags), content },
    tags.filter((tag) => !derived.includes(tag)).join(' '),
  );
  return true;
}
