import type { Json } from '../formats/value.ts';
import { isMap } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Message } from './messages.ts';

// The bridge forwards each message as its original text. In a translated message, numbers keep their exact digits.

/** Prefix of the strings that hold exact numbers in a parsed message. Random, so that a server cannot forge it. */
const NUMBER_MARK = `number-${Math.random().toString(36).slice(2)}:`;
const markedNumbers = new RegExp(`"${NUMBER_MARK}([^"]*)"`, 'g');
const originals = new WeakMap<object, string>();

/** One message, or a batch. Undefined for text that is not JSON. */
export function parseMessages(text: string): Json[] | undefined {
  const value: Json | undefined = attempt(() => JSON.parse(withMarkedNumbers(text)));
  if (isMap(value)) originals.set(value, text);
  const messages = value === undefined ? undefined : [value].flat();
  // A server may answer the id 1.0 with 1.
  for (const message of messages?.filter(isMap) ?? []) {
    const id = typeof message.id === 'string' && message.id.startsWith(NUMBER_MARK) && Number(scalarText(message.id));
    if (Number.isSafeInteger(id)) message.id = id;
    // Some servers write null for an absent key.
    if (message.method === null) delete message.method;
  }
  return messages;
}

/** Serializes a message as one line. Line breaks can be dropped because JSON has them only between tokens. */
export function messageText(message: Message): string {
  return originals.get(message)?.replaceAll(/[\r\n]/g, '') ?? JSON.stringify(message).replaceAll(markedNumbers, '$1');
}

/** A string, a number or a boolean of a message, as text. */
export function scalarText(value: Json): string {
  return String(value).replace(NUMBER_MARK, '');
}

function withMarkedNumbers(text: string): string {
  if (!/[:,[]\s*(?:-0|-?\d{16}|-?\d+[.eE])/.test(text)) return text;
  let isInString = false;
  return text.replaceAll(/\\.|"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString || token === '"' || String(Number(token)) === token ? token : `"${NUMBER_MARK}${token}"`;
  });
}
