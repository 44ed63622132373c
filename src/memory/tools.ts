import type { CallToolResult, InputRequiredResult, McpServer, ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Host } from '../host/host.ts';
import type { Binding } from './binding.ts';
import { type Database, memoryFailure } from './database.ts';
import { forgetEntry, getMemory, storeMemory } from './entries.ts';
import { indexPath, readIndexedFile } from './files.ts';
import { limits } from './limits.ts';
import { search } from './search.ts';
import { type Workspace, workspaceName } from './workspace.ts';

interface Services {
  host: Host;
  database: Database;
  bind: Binding;
}

type Values<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

interface Tool<Input extends z.ZodRawShape, Output extends z.ZodRawShape> {
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  output: Output;
  run(input: Values<Input>, workspace: Workspace, signal: AbortSignal): Values<Output> | Promise<Values<Output>>;
}

const reads = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const adds = { ...reads, readOnlyHint: false, idempotentHint: false };
const replaces = { ...reads, readOnlyHint: false, destructiveHint: true };

// SQLite would cut a text at a NUL and alter half a surrogate pair, so what is stored would not be what was sent.
const text = (max: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(max)
    .refine((value) => value.isWellFormed() && !value.includes('\0'), 'Must be text: no NUL or lone surrogate');
const id = text(limits.id).describe('An id from store or search');
const tags = z.array(text(limits.tag)).max(limits.tags).optional();
const path = text(limits.path).describe("Relative to the workspace's folder, or absolute");
const content = text(limits.contentBytes)
  .refine((value) => value.trim() !== '', 'Must not be blank')
  .refine((value) => Buffer.byteLength(value) <= limits.contentBytes, 'Over 64 KiB: put it in a file and call index')
  .describe('One self-contained fact; at most 64 KiB of UTF-8');
const found = { id: z.string(), tags: z.array(z.string()), created: z.string() };

export function registerTools(server: McpServer, services: Services): void {
  const { host, database } = services;
  const add = registrar(server, services);

  add('store', {
    description:
      'Save a memory for later sessions and other clients. Returns its id once it is on disk and searchable.',
    annotations: adds,
    input: { content, tags: tags.describe('Kept as given; a few more are derived from the content') },
    output: { id: found.id, tags: found.tags },
    run: (input, workspace) => storeMemory(database, workspace, input.content, input.tags),
  });

  add('search', {
    description:
      "Keyword search, not by meaning, of the workspace's memories and indexed files. Returns excerpts, best first: " +
      'get_memory gives a whole memory, and read_file with the path and cursor goes on in a file.',
    annotations: reads,
    input: {
      query: z.string().min(1).max(limits.query).describe('Plain words in any language; there are no operators'),
      tags: tags.describe('Only memories that have all of these'),
      limit: z.int().min(1).max(limits.results).default(limits.defaultResults),
    },
    output: {
      results: z.array(
        z.object({
          ...found,
          excerpt: z.string(),
          path: z.string().optional(),
          line: z.number().optional(),
          cursor: z.string().optional(),
        }),
      ),
    },
    run: (input, workspace) => ({ results: search(database, workspace, input) }),
  });

  add('get_memory', {
    description: 'Get the whole text of one memory.',
    annotations: reads,
    input: { id },
    output: { ...found, content: z.string() },
    run: (input, workspace) => getMemory(database, workspace, input.id),
  });

  add('forget', {
    description: "Delete a memory for good. Given an indexed file's id, drops it from the index and leaves the file.",
    annotations: replaces,
    input: { id },
    output: { forgotten: z.string() },
    run: (input, workspace) => {
      forgetEntry(database, workspace, input.id);
      return { forgotten: input.id };
    },
  });

  add('index', {
    description:
      'Make a text file or a folder of the workspace searchable, replacing what was indexed there before. ' +
      'Skips links and binary, ignored, env and key files. Changes no file.',
    annotations: replaces,
    input: { path },
    output: {
      indexed: z.number(),
      unchanged: z.number(),
      removed: z.number(),
      skipped: z.record(z.string(), z.number()).describe('How many were left out, by reason'),
    },
    run: (input, workspace, signal) => indexPath({ host, database, signal }, workspace, input.path),
  });

  add('read_file', {
    description:
      `Read a file as it was when indexed: at most ${limits.pageChunks} chunks and ${limits.page} characters a call. ` +
      'While more remains, the result has a cursor to pass to the next call.',
    annotations: reads,
    input: { path, cursor: text(limits.id).optional().describe('From search or the last read_file') },
    output: {
      path: z.string(),
      chunks: z.array(z.object({ line: z.number(), text: z.string() })),
      cursor: z.string().optional(),
      next: z.string().optional(),
    },
    run: (input, workspace) => readIndexedFile(database, workspace, input.path, input.cursor),
  });
}

const namedWorkspace = z
  .string()
  .max(limits.path)
  .optional()
  .describe("The absolute path of the project's root folder. Always pass it: the server may have started elsewhere");

/** Gives each tool what all share: a workspace that is fixed before it runs and named after, and errors with a fix. */
function registrar(server: McpServer, { host, bind }: Services) {
  return <Input extends z.ZodRawShape, Output extends z.ZodRawShape>(name: string, tool: Tool<Input, Output>): void => {
    const { description, annotations } = tool;
    const inputSchema = z.object({ ...(tool.input as z.ZodRawShape), workspace: namedWorkspace });
    const outputSchema = z.object({ ...(tool.output as z.ZodRawShape), workspace: z.string() });
    server.registerTool(
      name,
      { description, annotations, inputSchema, outputSchema },
      async (input, context): Promise<CallToolResult | InputRequiredResult> => {
        let used = '';
        try {
          const bound = await bind(input.workspace, context);
          if ('resultType' in bound) return bound;
          used = workspaceName(bound);
          const { signal } = context.mcpReq;
          signal.throwIfAborted();
          const structuredContent = { ...(await tool.run(input as Values<Input>, bound, signal)), workspace: used };
          return { structuredContent, content: [{ type: 'text', text: JSON.stringify(structuredContent) }] };
        } catch (error) {
          const { message, fix } = memoryFailure(host, error);
          const text = [message, fix, used && `Workspace: ${used}`].filter(Boolean).join('\n');
          return { isError: true, content: [{ type: 'text', text }] };
        }
      },
    );
  };
}
