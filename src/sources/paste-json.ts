import type { Document } from '../formats/document.ts';
import { parseJson } from '../formats/json.ts';
import { isMap, type Json, type JsonMap, type Key, mapValues } from '../formats/value.ts';
import { variableMaps } from '../secrets/recognise.ts';

export interface PastedJson {
  value: JsonMap;
  document: Document;
}

const token = /"(?:[^"\\\n]|\\.)*"|\/\/[^\n]*|\/\*[\s\S]*?\*\/|#[^\n]*|(?:\.{3,}|…)[^\n"{}[\],]*,?|[{}[\]]/g;

export function looksLikeJson(text: string): boolean {
  return /^(?:\s|\/\/[^\n]*\n|#[^\n]*\n|\/\*[\s\S]*?\*\/|\.{3},?)*[{"“]/.test(text.slice(0, 4096));
}

/** JSON as a README has it: with comments, with `...` for omitted members, and perhaps without its outer braces. */
export function parsePastedJson(source: string): PastedJson {
  const open: string[] = [];
  const cleaned = source.replaceAll(token, (match) => {
    if (match === '{' || match === '[') open.push(match);
    if (match === '}' || match === ']') open.pop();
    // Omitted arguments would change the server, so `...` in an array stays a parse error.
    const isOmission = /^[.…]/.test(match) && open.at(-1) !== '[';
    return isOmission || match.startsWith('#') ? ' '.repeat(match.length) : match;
  });
  const hasBraces = /^(?:\s|\/\/[^\n]*\n|\/\*[\s\S]*?\*\/)*\{/.test(cleaned.slice(0, 8192));
  const document = parseJson(hasBraces ? cleaned.replace(/,(\s*)$/, ' $1') : `{${cleaned}\n}`);
  return { document, value: withTextsAsTyped(document, document.get([]) as JsonMap, []) as JsonMap };
}

/** An unquoted `8080` or `1.10` among arguments and variables is meant as that text. */
export function withTextsAsTyped(document: Document, value: Json, path: Key[]): Json {
  const typed = new Map(
    document
      .scalars?.(() => true)
      .map(({ path: keys, start, end }) => [JSON.stringify(keys), document.text.slice(start, end)]),
  );
  const convert = (each: Json, keys: Key[]): Json => {
    if (Array.isArray(each)) return each.map((item, at) => convert(item, [...keys, at]));
    if (isMap(each)) return mapValues(each, (child, key) => convert(child, [...keys, key]));
    const holder = String(keys.at(-2));
    const isText =
      (holder === 'args' || variableMaps.test(holder)) &&
      keys.at(-3) !== 'mcpServers' &&
      each !== null &&
      typeof each !== 'string';
    return isText ? (typed.get(JSON.stringify(keys)) ?? String(each)) : each;
  };
  return convert(value, path);
}
