/** Something in a tool's schemas that some clients do not accept. */
export type SchemaFault =
  | 'untyped-root'
  | 'boolean-property'
  | 'array-output'
  | 'property-name'
  | 'required-flag'
  | 'boolean-bound'
  | 'unknown-type'
  | 'no-items'
  | 'root-combinator';

/** What a client does to a server's tools before its model gets them. */
export interface ToolRules {
  /** The version that was run against a mock model. Without it, the rules are from reports, and can only warn. */
  testedWith?: string;
  dropsServer?: SchemaFault[];
  dropsTool?: SchemaFault[];
  /** A tool's name as the model gets it. Default: different names stay different. */
  nameFor?: (server: string, tool: string) => string;
  /** A tool with a longer name is dropped. */
  maxName?: number;
  /** Which tool the client keeps when several get the same name. With `none`, it discards the whole server. */
  keeps?: 'first' | 'last' | 'none';
  /** How many tools it takes from all servers together. */
  maxTools?: number;
}

/** The default rules. Most clients use the TypeScript SDK, which rejects a tool list with an untyped root schema. */
export const usualToolRules: ToolRules = { dropsServer: ['untyped-root'] };

/** Replaces the characters that model APIs do not accept in a tool name. */
export function plainName(name: string): string {
  return name.replaceAll(/[^\w-]/g, '_');
}
