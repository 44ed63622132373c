import type { Document, Format } from '../formats/document.ts';
import { parseJson } from '../formats/json.ts';
import { parserFor } from '../formats/parsers.ts';
import { describePosition, TextError } from '../formats/syntax.ts';
import { type Json, type JsonMap, type Key, valueAt } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { validateManifest } from '../manifest/parse.ts';
import type { Manifest } from '../manifest/schema.ts';
import { readConfig } from './paste-config.ts';
import { looksLikeJson, parsePastedJson, withTextsAsTyped } from './paste-json.ts';
import type { Pasted, Reading } from './pasted.ts';

/** A manifest as it was written, whatever its spelling. */
export interface WrittenManifest {
  manifest: Manifest;
  style: Reading['style'];
  diagnostics: Diagnostic[];
}

/** Reads a manifest, or anything that a README offers for installing a server. `label` names the text in errors. */
export async function readPaste(source: string, label: string): Promise<WrittenManifest> {
  try {
    return validated(await readAny(unfenced(unquoted(plainLines(source)))), label);
  } catch (error) {
    throw asManifestError(error, label);
  }
}

/** Reads a manifest that mcprig also edits, and that must therefore be a JSON object. It may be empty. */
export function readEditable(text: string, label: string): WrittenManifest {
  try {
    const document = parseJson(text);
    const value = withTextsAsTyped(document, document.get([]) as JsonMap, []) as JsonMap;
    return validated(fromDocument({ scope: 'user', mcpServers: {}, ...value }, document, 'json'), label);
  } catch (error) {
    throw asManifestError(error, label);
  }
}

function validated({ pasted, place }: Read, label: string): WrittenManifest {
  const { value, style, recognised, diagnostics } = pasted;
  const manifest = validateManifest(value, (path) => [label, place?.(path) ?? []].flat().join(', '));
  const names = Object.keys(manifest.mcpServers ?? {}).join(', ');
  const told = recognised ? [note('info', 'recognised', `Read as ${recognised}${names && `: ${names}`}.`)] : [];
  return { manifest, style, diagnostics: [...told, ...diagnostics] };
}

function asManifestError(error: unknown, label: string): unknown {
  return error instanceof TextError
    ? usageFailure(error.in(label), error.fix ?? 'Correct it, then run the command again.', 'invalid-manifest')
    : error;
}

/** Whether a value is a `server.json`, or the registry's answer that holds one. */
export function isServerRecord(value: Json | undefined): boolean {
  const record = valueAt(value, ['server']) ?? value;
  const has = (key: string): boolean => valueAt(record, [key]) !== undefined;
  return (
    String(valueAt(record, ['name'])).includes('/') && has('version') && !['mcpServers', 'command', 'url'].some(has)
  );
}

interface Read {
  pasted: Pasted;
  /** Where one of the manifest's keys is in the text. */
  place?: (path: Key[]) => string | undefined;
}

async function readAny(text: string): Promise<Read> {
  if (text.trim() === '') throw new TextError('the manifest is empty', undefined, 'Give it an "mcpServers" block.');
  if (looksLikeJson(text)) {
    const { value, document } = parsePastedJson(text);
    if (isServerRecord(value))
      throw new TextError(
        "this is a registry's server.json",
        undefined,
        'Save it as a file, then run: mcprig setup FILE',
      );
    return fromDocument(value, document, 'json');
  }
  const [{ hasAddLine, mergePastes, readAddLines }, { linksIn, readLink }] = await Promise.all([
    import('./paste-shell.ts'),
    import('./links.ts'),
  ]);
  if (hasAddLine(text)) return { pasted: readAddLines(text) };
  const links = linksIn(text);
  if (links.length > 0) return { pasted: mergePastes(links.map(readLink)) };
  const format = /^[ \t]*(?:\[+[\w."' -]+\]+[ \t]*(?:#.*)?\r?$|(?:command|url) *= *["'])/m.test(text)
    ? 'toml'
    : /^[ \t-]*(?:command|cmd|url|uri):\s/m.test(text)
      ? 'yaml'
      : undefined;
  if (!format) throw unrecognised();
  // A block copied from inside a list or a larger file keeps that indentation, and may have `...` for the rest.
  const document = (await parserFor(format))(
    text
      .replaceAll(/^[ \t]*(?:\.{3}|…)[ \t]*(?=\r?$)/gm, '')
      .replace(/^(?=[ \t]*- )/, format === 'yaml' ? 'mcpServers:\n' : ''),
  );
  return fromDocument(withTextsAsTyped(document, document.get([]) as Json, []) as JsonMap, document, format);
}

function fromDocument(value: JsonMap, document: Document, format: Format): Read {
  const pasted = readConfig(value, format);
  if (!pasted) throw unrecognised();
  const place = (path: Key[]): string | undefined => {
    const inText = path[0] === 'mcpServers' ? [...pasted.keys, ...path.slice(1)] : path;
    const offset = document.offsetOf(inText) ?? document.offsetOf(inText.slice(0, -1));
    return offset === undefined ? undefined : describePosition(document.text, offset);
  };
  return { pasted, place };
}

/** Web pages indent with no-break spaces, and a terminal ends pasted lines with a carriage return. */
function plainLines(source: string): string {
  return source
    .replaceAll(/\r(?!\n)/g, '\n')
    .replaceAll(/^[ \t\u00a0]+/gm, (indent) => indent.replaceAll('\u00a0', ' '));
}

/** The inside of a Markdown block quote. */
function unquoted(source: string): string {
  return /^[ \t]*[^>\s]/m.test(source) ? source : source.replaceAll(/^[ \t]*> ?/gm, '');
}

/** The inside of a Markdown fence. The text before it is blanked, so that line numbers stay correct. */
function unfenced(source: string): string {
  const fences = [...source.matchAll(/^[ \t]*(?:```|~~~).*/gm)];
  const [open, close] = fences;
  if (!open || /^\s*[{"/]/.test(source)) return source;
  if (fences.length > 2)
    throw new TextError('there is more than one code block', undefined, 'Keep only the block with the servers.');
  const start = open.index + open[0].length;
  // A lone fence at the end closes a block whose first line was not copied.
  if (!close && source.slice(start).trim() === '') return source.slice(0, open.index);
  return source.slice(0, start).replaceAll(/[^\r\n]/g, ' ') + source.slice(start, close?.index);
}

function unrecognised(): TextError {
  return new TextError(
    "this is not a manifest, a client's server block, an `mcp add` command or an install link",
    undefined,
    "Copy the block that has the server's command or URL. For a plain command, use: mcprig add NAME -- COMMAND",
  );
}
