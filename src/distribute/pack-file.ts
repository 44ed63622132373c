import { isUtf8 } from 'node:buffer';
import { decodeContent, encodeContent } from '../formats/content.ts';
import { isMap, type Json, type JsonMap, mapValues } from '../formats/value.ts';
import { attempt, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { treePath } from '../sources/tree.ts';
import type { Pack } from '../store/pack-record.ts';
import { PACK_RECORD, readPackRecord } from '../store/pack-record.ts';

export const scriptSteps = ['pre-install', 'post-install', 'on-remove'] as const;
export type ScriptStep = (typeof scriptSteps)[number];

export function scriptName(step: ScriptStep, forWindows: boolean): string {
  return forWindows ? `${step}.ps1` : step;
}

/** Text stays readable, so that anyone can see in an installer what it carries. */
export function packText({ name, url, files }: Pack): string {
  const readable = mapValues(files, (content) => {
    const { bytes, executable } = decodeContent(content);
    const data =
      isUtf8(bytes) && !bytes.includes(0) ? { text: bytes.toString() } : { base64: bytes.toString('base64') };
    return { ...data, ...(executable && { executable }) };
  });
  return `${JSON.stringify({ version: 1, name, url, files: readable }, null, 2)}\n`;
}

/** `shown` is the pack's name in error messages. */
export function parsePack(bytes: Buffer, shown: string): Pack {
  const value = attempt(() => JSON.parse(bytes.toString()) as Json);
  const { version, name, url, files } = isMap(value) ? value : ({} as JsonMap);
  if (Number(version) > 1)
    throw new Failure('newer-format', `${shown} was made by a newer mcprig.`, 'Run: mcprig self update');
  const isOwnPath = (file: string): boolean =>
    file === treePath(file) && !/^(?:\.\.?(?:\/|$)|\/)|:/.test(file) && file !== PACK_RECORD;
  const damaged = (): Failure =>
    new Failure('damaged-release', `${shown} is not a pack, or is damaged.`, 'Tell its publisher.');
  if (
    version !== 1 ||
    typeof name !== 'string' ||
    !name ||
    typeof url !== 'string' ||
    !isMap(files) ||
    !files['mcprig.json']
  )
    throw damaged();
  const contents = mapValues(files, (file, key) => {
    const { text, base64, executable } = isMap(file) ? file : ({} as JsonMap);
    if (!isOwnPath(key) || typeof (text ?? base64) !== 'string') throw damaged();
    return encodeContent(
      text === undefined ? Buffer.from(String(base64), 'base64') : Buffer.from(String(text)),
      executable === true,
    );
  });
  return { name, url, files: contents };
}

/** The files in a stored pack's folder that came with the pack. */
export function storedFiles(host: Host, folder: string): string[] {
  const record = attempt(() => readPackRecord(host, folder));
  return record
    ? [...Object.keys(record.files), PACK_RECORD]
    : ['mcprig.json', 'rules.md', 'pre-install', 'pre-install.ps1'];
}
