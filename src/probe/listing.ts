import type { Json, JsonMap } from '../formats/value.ts';
import { valueAt } from '../formats/value.ts';
import { MiB } from '../host/read.ts';

// Lists and calls tools with no check of their schemas, since each client judges those in its own way.

export interface Tool {
  name: string;
  description?: string;
  inputSchema?: Json;
  outputSchema?: Json;
  annotations?: Json;
}

/** Sends one request, once, and returns its result as the server wrote it. */
export type Send = (method: string, params: JsonMap) => Promise<JsonMap>;

const MAX_TOOLS = 10_000;
const MAX_PAGES = 1000;
const MAX_SIZE = 16 * MiB;

/** A tool list that is invalid or exceeds a limit. The message is printed after the server's name. */
export class ListingError extends Error {}

export async function listTools(send: Send): Promise<Tool[]> {
  const tools: Tool[] = [];
  const cursors = new Set<string>();
  let [cursor, size]: [string | undefined, number] = [undefined, 0];
  do {
    const page: JsonMap = await send('tools/list', cursor === undefined ? {} : { cursor });
    const listed = page.tools;
    if (!Array.isArray(listed) || !listed.every((tool) => typeof valueAt(tool, ['name']) === 'string'))
      throw new ListingError('answered with a list of tools that is not valid');
    size += JSON.stringify(listed).length;
    if (tools.length + listed.length > MAX_TOOLS || size > MAX_SIZE)
      throw new ListingError(`lists more than the limit of ${MAX_TOOLS} tools, or 16 MiB`);
    tools.push(...(listed as JsonMap[]).map(readTool));
    cursor = typeof page.nextCursor === 'string' && page.nextCursor !== '' ? page.nextCursor : undefined;
    if (cursor !== undefined && (cursors.has(cursor) || cursors.add(cursor).size >= MAX_PAGES))
      throw new ListingError(`lists its tools on pages that repeat, or on more than the limit of ${MAX_PAGES} pages`);
  } while (cursor !== undefined);
  return tools;
}

function readTool({ name, description, inputSchema, outputSchema, annotations }: JsonMap): Tool {
  return {
    name: name as string,
    description: typeof description === 'string' ? description : undefined,
    inputSchema,
    outputSchema,
    annotations,
  };
}

/** Within 8% of a GPT tokenizer's count for six well-known servers; see docs/tools.md. */
const CHARACTERS_PER_TOKEN = 4.5;

export function estimateTokens({ name, description, inputSchema }: Tool): number {
  return Math.round(JSON.stringify({ name, description, inputSchema }).length / CHARACTERS_PER_TOKEN);
}
