import path from 'node:path';
import { quotePosix } from '../formats/shell.ts';
import { groupBy, unique } from '../formats/value.ts';
import { tilde } from '../host/host.ts';
import { readHead } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { fault } from '../inventory/launcher-faults.ts';
import type { FoundSkill } from '../inventory/skills.ts';
import { scanSkills } from '../inventory/skills.ts';
import type { Scope } from '../manifest/schema.ts';
import { setupLabel } from '../store/setups.ts';
import type { CheckLine } from './doctor-lines.ts';
import { passed, toCheckLine } from './doctor-lines.ts';

export interface ListedSkill {
  name: string;
  scope: Scope;
  folder: string;
  clients: string[];
  managed: boolean;
  /** The setup that owns the skill, with its source and commit. */
  setup?: string;
  source?: string;
  commit?: string;
}

export function listSkills(context: Context): ListedSkill[] {
  return scanSkills(context).map(({ name, scope, folder, clients, setup }) => ({
    name,
    scope,
    folder,
    clients: clients.map(({ id }) => id),
    managed: setup !== undefined,
    setup: setup && setupLabel(context.host, setup),
    source: setup?.source,
    commit: setup?.git?.commit,
  }));
}

/** What would make a client drop a skill, or find two different ones under its name. */
export async function skillChecks(context: Context, skills: FoundSkill[]): Promise<CheckLine[]> {
  if (skills.length === 0) return [];
  const { findSkillFault, readFrontMatter } = await import('../sources/skills.ts');
  const textOf = ({ folder }: FoundSkill): string => readHead(path.join(folder, 'SKILL.md'), 64 * 1024);
  return [...groupBy(skills, ({ name }) => name)].flatMap(([name, copies]) => {
    const shown = ({ folder }: FoundSkill): string => tilde(context.host, folder);
    const faults = copies.flatMap((copy) => {
      const cause = context.exists(copy.folder)
        ? findSkillFault(readFrontMatter(textOf(copy)))
        : 'it is a link to a folder that does not exist';
      return cause
        ? [
            fault(
              'error',
              'invalid-skill',
              `${shown(copy)}: ${cause}.`,
              `Correct it, or remove it: mcprig remove ${quotePosix(name)}`,
            ),
          ]
        : [];
    });
    const own = copies.filter(({ scope }) => scope === copies[0]?.scope);
    if (faults.length === 0 && !own.every(({ setup }) => setup) && unique(own.map(textOf)).length > 1)
      faults.push(
        fault(
          'warn',
          'conflict',
          `it differs between ${own.map(shown).join(' and ')}.`,
          `Run: mcprig sync ${quotePosix(name)} --from CLIENT`,
        ),
      );
    return faults.length > 0
      ? faults.map((each) => toCheckLine(`skill ${name}`, each))
      : [{ ...passed(`skill ${name}`, 'no problem found.'), isDetail: true as const }];
  });
}
