import { groupBy } from '../formats/value.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { isBuiltIn, scan } from '../inventory/scan.ts';
import { selectorOver } from '../inventory/select.ts';
import type { FoundSkill } from '../inventory/skills.ts';
import { scanSkills } from '../inventory/skills.ts';
import { machineManifest } from '../resolve/machine.ts';
import { isExcluded, listSkillNames, serverIn, serverNames, setupsAt } from '../store/setups.ts';

/** The user-scope entries that no setup owns, by server. */
export async function findHandMade(context: Context): Promise<Map<string, Entry[]>> {
  const { entries } = await scan(context);
  const owned = new Set(setupsAt(context.state, { scope: 'user' }).flatMap(serverNames));
  const isFree = (name: string): boolean => !owned.has(name) && !serverIn(machineManifest(context), name);
  const own = entries.filter(
    (entry) => entry.scope === 'user' && entry.spec && !entry.receipt && !isBuiltIn(entry) && !entry.client.isCustom,
  );
  return new Map([...selectorOver(own).servers].filter(([name]) => isFree(name)));
}

/** Hand-made entries of a server that was adopted from other clients. The machine's file does not describe them. */
export async function findUnadopted(context: Context): Promise<Entry[]> {
  const adopted = context.state.setups.filter(({ adoption }) => adoption);
  if (adopted.length === 0) return [];
  const { select } = selectorOver(
    (await scan(context)).entries.filter(({ scope, receipt }) => scope === 'user' && !receipt),
  );
  return adopted.flatMap((setup) => {
    const name = setup.name as string;
    const isLeftOut = ({ client: { id } }: Entry): boolean =>
      isExcluded(setup, name, id) || !(setup.follows || setup.named.includes(id));
    return select(name)
      .filter(isLeftOut)
      .map((entry) => ({ ...entry, name }));
  });
}

/** The user-scope skills that no setup owns, by name. */
export function findHandMadeSkills(context: Context): Map<string, FoundSkill[]> {
  const taken = new Set(
    setupsAt(context.state, { scope: 'user' }).flatMap((setup) => [
      setup.manifest.name,
      ...listSkillNames(context.state, setup),
    ]),
  );
  return groupBy(
    scanSkills(context).filter(
      ({ name, scope, setup, folder }) => scope === 'user' && !setup && !taken.has(name) && context.exists(folder),
    ),
    ({ name }) => name,
  );
}
