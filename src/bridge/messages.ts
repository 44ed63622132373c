import { type Json, type JsonMap, valueAt } from '../formats/value.ts';

export type Id = string | number;

/** A JSON-RPC message. The bridge passes on all that it does not name here. */
export interface Message {
  jsonrpc: '2.0';
  id?: Id;
  method?: string;
  params?: JsonMap;
  result?: JsonMap;
  error?: { code: number; message: string; data?: Json };
}

export type Send = (message: Message) => void;

export const NEW_REVISION = '2026-07-28';
export const META = 'io.modelcontextprotocol';

export function isRequest(message: Message): message is Message & { id: Id; method: string } {
  return message.method !== undefined && message.id !== undefined;
}

/** Whether a request is of the revision that has no handshake and no session. */
export function isNewRevision({ params }: Message): boolean {
  return valueAt(params, ['_meta', `${META}/protocolVersion`]) !== undefined;
}

/** In the new revision, a tool's schema can ask for some of its arguments to be repeated as HTTP headers. */
export function argumentHeaders(schema: Json | undefined, value: Json | undefined): Record<string, string> {
  const header = valueAt(schema, ['x-mcp-header']);
  if (typeof header === 'string' && value !== undefined && typeof value !== 'object') {
    const text = String(value);
    const isPlain = /^[!-~](?:[ -~]*[!-~])?$/.test(text) && !text.startsWith('=?base64?');
    return { [`Mcp-Param-${header}`]: isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=` };
  }
  const properties = Object.entries(valueAt(schema, ['properties']) ?? {});
  return Object.assign({}, ...properties.map(([key, inner]) => argumentHeaders(inner, valueAt(value, [key]))));
}
