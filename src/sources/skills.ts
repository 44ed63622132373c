import path from 'node:path';
import { parse } from 'yaml';
import type { FileTree } from '../formats/content.ts';
import { decodeContent } from '../formats/content.ts';
import { decode } from '../formats/encoding.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { isMap } from '../formats/value.ts';
import { attempt, usageFailure } from '../host/failure.ts';
import { findFileWithSecret } from '../secrets/files.ts';
import { filesBelow, treePath } from './tree.ts';

export interface Skill {
  name: string;
  /** By their paths from the skill's own folder. */
  files: FileTree;
}

export interface SkillRules {
  /** It was not written for a manifest, so its folder may have any name. */
  isForeign?: boolean;
  /** It comes from a repository, so a key in it is an example, and not the user's. */
  isPublished?: boolean;
}

const skillName = /^(?=.{1,64}$)[a-z\d]+(?:-[a-z\d]+)*$/;

/** The skills at these paths. `read` gives the files at and below one of them. */
export function skillsIn(
  read: (folder: string) => FileTree,
  paths: string[],
  root: string,
  rules: SkillRules = {},
): Skill[] {
  const skills = paths.map(treePath).map((folder) => skillIn(read(folder), folder, root, rules));
  const twice = skills.find(({ name }, at) => skills.findIndex((other) => other.name === name) < at);
  if (twice) throw usageFailure(`Two skills are called "${twice.name}".`, 'Rename one of them.', 'invalid-skill');
  return skills;
}

/** The skill in one folder of a tree, checked against the rules for SKILL.md. A client would drop a bad one silently. */
export function skillIn(tree: FileTree, folder: string, root: string, { isForeign, isPublished }: SkillRules): Skill {
  const files = filesBelow(tree, folder);
  const own = path.basename(path.resolve(root, folder));
  const shown = folder === '.' ? own : folder;
  const leak = isPublished ? undefined : findFileWithSecret(files);
  if (leak)
    throw usageFailure(
      `The skill ${shown} has a secret in ${shown}/${leak.file}${leak.line ? `, line ${leak.line}` : ''}. It would be copied to every client.`,
      'Move that file out of the skill, or replace the value with a placeholder such as YOUR_KEY.',
      'exposed-secret',
    );
  if (files['SKILL.md'] === undefined)
    throw usageFailure(
      `The skill ${shown}: it has no SKILL.md.`,
      'Name the folder that holds that file.',
      'invalid-skill',
    );
  const fields = readFrontMatter(decode(decodeContent(files['SKILL.md']).bytes).text);
  const fault = findSkillFault(fields, isForeign ? undefined : own);
  if (fault)
    throw usageFailure(
      `The skill ${shown}: ${fault}.`,
      `Correct the front matter of ${shown}/SKILL.md.`,
      'invalid-skill',
    );
  return { name: slugOfName(fields?.name, own), files };
}

/** With `folder`, checks the full specification, as an author's own skill should meet it. Clients are more lenient. */
export function findSkillFault(fields: JsonMap | undefined, folder?: string): string | undefined {
  if (!fields) return 'its SKILL.md does not start with YAML front matter between two --- lines';
  const { name, description, compatibility = '' } = fields;
  if (folder !== undefined && (typeof name !== 'string' || !skillName.test(name)))
    return 'its name must be up to 64 lower-case letters and digits, with single hyphens between them';
  if (folder !== undefined && name !== folder)
    return `its name is "${name}", but must match its folder's name, "${folder}"`;
  if (typeof description !== 'string' || !description.trim()) return 'it needs a description of up to 1,024 characters';
  if (folder !== undefined && [...description].length > 1024) return 'it needs a description of up to 1,024 characters';
  return folder !== undefined && [...String(compatibility)].length > 500
    ? 'its compatibility is longer than 500 characters'
    : undefined;
}

/** Undefined if the text has none. As in the clients, a value that is not valid YAML is taken as the rest of its line. */
export function readFrontMatter(text: string): JsonMap | undefined {
  const head = /^\uFEFF?---[ \t]*\n(.*?)^---/ms.exec(text.replaceAll(/\r\n?/g, '\n'));
  if (head?.index !== 0) return undefined;
  const read = (yaml: string): Json | undefined => attempt(() => parse(yaml, { logLevel: 'error' }) as Json);
  const fields = (head[1] as string).split(/\n(?=[\w-]+:)/).map((field) => {
    const [, key = '', value = ''] = /^([\w-]+):(.*)$/s.exec(field) ?? [];
    return [read(field)].find(isMap) ?? { [key]: value.trim().replaceAll(/\s*\n\s*/g, ' ') };
  });
  return [read(head[1] as string)].find(isMap) ?? Object.assign({}, ...fields);
}

/** Turns a skill's or plugin's name into a valid folder name. Without a name, its folder's name is used. */
export function slugOfName(name: Json | undefined, folder: string): string {
  const plain = (text: string): string =>
    text
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N}_.]+/gu, '-')
      .replace(/^[-.]+|[-.]+$/g, '')
      .slice(0, 64);
  return plain(typeof name === 'string' ? name : '') || plain(path.basename(folder)) || 'skill';
}
