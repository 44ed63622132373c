import type { CallToolResult, InputRequiredResult, McpServer, ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists } from '../host/read.ts';
import type { Binding } from './binding.ts';
import type { Database } from './database.ts';
import { memoryFailure } from './database.ts';
import { limits } from './limits.ts';
import { followRename } from './projects.ts';
import { type Workspace, workspaceName } from './workspace.ts';

type Values<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

interface Tool<Input extends z.ZodRawShape, Output extends z.ZodRawShape> {
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  output: Output;
  run(input: Values<Input>, workspace: Workspace, signal: AbortSignal): Values<Output> | Promise<Values<Output>>;
}

const namedWorkspace = z
  .string()
  .max(limits.path)
  .optional()
  .describe("The absolute path of the project's root folder. Always pass it: the server may have started elsewhere");

/**
 * Returns a function that registers a tool with the shared behaviour: the workspace is resolved before the call and
 * named in the result, and errors include a fix.
 */
export function registrar(server: McpServer, { host, database }: { host: Host; database: Database }, bind: Binding) {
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
          if (bound.folder && !exists(bound.folder))
            throw new Failure(
              'memory',
              "The workspace's folder has been renamed or deleted.",
              'Pass its new path as `workspace`.',
            );
          followRename(database, bound);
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
