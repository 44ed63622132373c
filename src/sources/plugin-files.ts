import path from 'node:path';
import type { PluginFormat } from '../clients/plugin-formats.ts';
import { pluginFormats } from '../clients/plugin-formats.ts';
import { parseJson } from '../formats/json.ts';
import { TextError } from '../formats/syntax.ts';
import type { Json } from '../formats/value.ts';
import { isMap, mapValues, unique, valueAt } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { note, toDiagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { isProjectFile } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { exists, namesIn, realPath } from '../host/read.ts';
import { readSmallText } from './read-text.ts';
import type { SkillRules } from './skills.ts';
import { skillIn } from './skills.ts';
import { readTree, treePath } from './tree.ts';

// Reading a plugin's folder. Nothing outside it is read.

/** Detects which client's plugin format a folder has, if any. */
export function findPluginFormat(folder: string): PluginFormat | undefined {
  const has = (file: string): boolean => exists(path.join(folder, file));
  const isMarker = (file: string): boolean =>
    path.extname(file) ? has(file) : namesIn(path.join(folder, file)).some((name) => /^(?!README).*\.md$/.test(name));
  const isOther = has('plugin.json') || has('SKILL.md');
  return (
    pluginFormats.find(({ manifest }) => has(manifest)) ??
    pluginFormats.find(({ markers }) => !isOther && markers?.some(isMarker))
  );
}

export function isInPlugin(root: string, relative: string): boolean {
  return isProjectFile(realPath(root), realPath(path.resolve(root, relative)));
}

/** Undefined if there is no such file. */
export function readPluginText(host: Host, root: string, relative: string): string | undefined {
  const file = path.resolve(root, relative);
  if (!isInPlugin(root, relative))
    throw usageFailure(
      `${tilde(host, file)} leads out of the plugin.`,
      "Correct it, or tell the plugin's author.",
      'invalid-manifest',
    );
  return readSmallText(host, file);
}

export function readPluginJson(host: Host, root: string, relative: string): Json | undefined {
  try {
    return parseJson(readPluginText(host, root, relative) ?? '').get([]);
  } catch (error) {
    const shown = tilde(host, path.resolve(root, relative));
    throw error instanceof TextError
      ? usageFailure(error.in(shown), "Correct it, or tell the plugin's author.", 'invalid-manifest')
      : error;
  }
}

/** A value with a plugin's variables replaced. `other` spells any other `${...}`. */
export function withVariables(
  value: Json,
  known: Record<string, string>,
  other = (inner: string): string => `\${=${inner}}`,
): Json {
  if (typeof value === 'string')
    return value.replaceAll(
      /\$\{([^}]{0,256})\}/g,
      (_, inner) => (valueAt(known, [inner]) as string | undefined) ?? other(inner),
    );
  if (Array.isArray(value)) return value.map((each) => withVariables(each, known, other));
  return isMap(value) ? mapValues(value, (each) => withVariables(each, known, other)) : value;
}

/** Finds the skills at or below these folders of a plugin. An invalid skill is skipped with a warning. */
export function pluginSkills(host: Host, root: string, folders: string[], rules: SkillRules): Staged<string[]> {
  const isSkill = (folder: string): boolean => exists(path.resolve(root, folder, 'SKILL.md'));
  const below = (folder: string, depth: number): string[] =>
    isSkill(folder)
      ? [folder]
      : depth === 0
        ? []
        : namesIn(path.resolve(root, folder)).flatMap((name) => below(path.posix.join(folder, name), depth - 1));
  const [names, diagnostics] = [new Set<string>(), [] as Diagnostic[]];
  const value = unique(folders.map(treePath).flatMap((folder) => below(folder, 2))).filter((folder) => {
    try {
      const { name } = skillIn(readTree(host, root, [folder]), folder, root, { ...rules, isForeign: true });
      return !names.has(name) && names.add(name);
    } catch (error) {
      const { code, message } = toDiagnostic(error);
      diagnostics.push(note('warn', code, `${message} That skill is skipped.`));
      return false;
    }
  });
  return { value, diagnostics };
}
