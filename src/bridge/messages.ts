import { type Json, type JsonMap, valueAt } from '../formats/value.ts';

export type Id = string | number;

/** A JSON-RPC message. Fields that are not listed here are forwarded unchanged. */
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

/** Whether a request uses the new protocol revision (`NEW_REVISION`), which has no handshake and no session. */
export function isNewRevision({ params }: Message): boolean {
  return valueAt(params, ['_meta', `${META}/protocolVersion`]) !== undefined;
}

export function isAnswer(message: Message): boolean {
  return message.method === undefined && ('result' in message || 'error' in message);
}

export const errorCodes = { parse: -32700, invalidRequest: -32600, methodNotFound: -32601, internal: -32603 } as const;

export function errorAnswer(id: Id | null | undefined, code: number, message: string, data?: Json): Message {
  return { jsonrpc: '2.0', id: id as Id, error: { code, message, data } };
}

export function isError({ error }: Message): boolean {
  return typeof error?.code === 'number';
}
