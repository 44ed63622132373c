import type { Json } from '../formats/value.ts';
import { valueAt } from '../formats/value.ts';
import { scalarText } from './exact-json.ts';
import type { Message } from './messages.ts';
import { META } from './messages.ts';

// Protocol revision 2026-07-28 repeats parts of a request as HTTP headers.

/** By method, the parameter that goes into `Mcp-Name`. */
const nameParameters: [RegExp, string][] = [
  [/^(?:tools\/call|prompts\/get|events\/(?:poll|stream|subscribe|unsubscribe))$/, 'name'],
  [/^resources\/read$/, 'uri'],
  [/^tasks\/(?:get|update|cancel)$/, 'taskId'],
];

/** `schema` is the input schema of the tool that the message calls. */
export function revisionHeaders({ method = '', params }: Message, schema: Json | undefined): Record<string, string> {
  const version = valueAt(params, ['_meta', `${META}/protocolVersion`]);
  if (typeof version !== 'string') return {};
  const name = valueAt(params, [nameParameters.find(([methods]) => methods.test(method))?.[1] ?? '']);
  return {
    'mcp-protocol-version': version,
    'mcp-method': method,
    ...(typeof name === 'string' && { 'mcp-name': headerValue(name) }),
    ...argumentHeaders(schema, params?.arguments),
  };
}

/** A tool's schema marks the arguments that are also sent as headers. */
function argumentHeaders(schema: Json | undefined, value: Json | undefined): Record<string, string> {
  const header = valueAt(schema, ['x-mcp-header']);
  if (typeof header === 'string' && value !== undefined && typeof value !== 'object')
    return { [`Mcp-Param-${header}`]: headerValue(scalarText(value)) };
  const properties = Object.entries(valueAt(schema, ['properties']) ?? {});
  return Object.assign({}, ...properties.map(([key, inner]) => argumentHeaders(inner, valueAt(value, [key]))));
}

function headerValue(text: string): string {
  const isPlain = /^[!-~](?:[ -~]*[!-~])?$/.test(text) && !text.startsWith('=?base64?');
  return isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}
