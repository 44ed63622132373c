import path from 'node:path';
import { parse } from 'yaml';
import { type FileTree, fileOfContent } from '../formats/content.ts';
import { decode } from '../formats/encoding.ts';
import { isMap, type Json } from '../formats/value.ts';
import { attempt, type Failure, usageFailure } from '../host/failure.ts';
import { findFileWithSecret } from '../secrets/files.ts';
import { treePath } from './tree.ts';

export interface Skill {
  name: string;
  /** By their paths from the skill's own folder. */
  files: FileTree;
}

/** The skills at these paths of a tree, each checked against the rules for SKILL.md. A client would drop a bad one silently. */
export function skillsIn(tree: FileTree, paths: string[], root: string): Skill[] {
  const skills = paths.map(treePath).map((folder): Skill => {
    const prefix = folder === '.' ? '' : `${folder}/`;
    const files = Object.fromEntries(
      Object.entries(tree).flatMap(([file, content]) =>
        file.startsWith(prefix) ? [[file.slice(prefix.length), content]] : [],
      ),
    );
    const refuse = (cause: string, fix = 'Correct its front matter.'): Failure =>
      usageFailure(`The skill ${folder}: ${cause}.`, fix, 'invalid-skill');
    const leak = findFileWithSecret(files);
    if (leak)
      throw usageFailure(
        `The skill ${folder} has a secret in ${prefix}${leak.file}${leak.line ? `, line ${leak.line}` : ''}. It would be copied to every client.`,
        'Move that file out of the skill, or replace the value with a placeholder such as YOUR_KEY.',
        'exposed-secret',
      );
    if (files['SKILL.md'] === undefined) throw refuse('it has no SKILL.md', 'Name the folder that holds that file.');
    const head = /^---[ \t]*\r?\n(.*?)^---/ms.exec(decode(fileOfContent(files['SKILL.md']).bytes).text);
    const fields =
      head?.index === 0 ? attempt(() => parse(head[1] as string, { logLevel: 'error' }) as Json) : undefined;
    if (!isMap(fields)) throw refuse('its SKILL.md does not start with YAML front matter between two --- lines');
    const { name, description, compatibility = '' } = fields;
    const own = path.basename(path.resolve(root, folder));
    if (typeof name !== 'string' || !/^(?=.{1,64}$)[a-z\d]+(?:-[a-z\d]+)*$/.test(name))
      throw refuse('its name must be up to 64 lower-case letters and digits, with single hyphens between them');
    if (name !== own) throw refuse(`its name is "${name}", and must be that of its folder, "${own}"`);
    if (typeof description !== 'string' || !description.trim() || description.length > 1024)
      throw refuse('it needs a description of up to 1,024 characters');
    if (String(compatibility).length > 500) throw refuse('its compatibility is longer than 500 characters');
    return { name, files };
  });
  const twice = skills.find(({ name }, at) => skills.findIndex((other) => other.name === name) < at);
  if (twice) throw usageFailure(`Two skills are called "${twice.name}".`, 'Rename one of them.', 'invalid-skill');
  return skills;
}
