import { groupBy, unique } from '../formats/value.ts';
import { clientList } from '../formats/words.ts';
import { difference } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import { entriesNamed } from '../inventory/select.ts';
import type { Effect, Operation } from '../pipeline/operation.ts';
import { loadNearestManifest } from '../sources/load.ts';
import { openFindings } from '../transform/migrate/findings.ts';
import { diagnose } from './doctor.ts';
import type { CheckLine } from './doctor-lines.ts';
import { migrateOperation, migrationFindings } from './migrate.ts';
import { moveUnreadServers } from './unread-servers.ts';

/** Makes every repair that `migrate` knows, the optional ones too, and then says which errors are left. */
export async function fixOperation(context: Context, names: string[]): Promise<Operation> {
  const { host, options } = context;
  const loaded = await loadNearestManifest(host, context.state).catch(() => undefined);
  const unread = await moveUnreadServers(context, names);
  const known = names.filter((name) => !unread.value.some(({ claims }) => claims[0]?.name === name));
  const asked = new Set((await entriesNamed(context, known)).value.map(({ key }) => key));
  const { value: findings, diagnostics } = await migrationFindings(context, loaded && { loaded, isNamed: false });
  const chosen = openFindings(context, findings).filter(
    ({ entries }) => names.length === 0 || entries.some(({ key }) => asked.has(key)),
  );
  const operation = migrateOperation(context, chosen);
  const whatIsLeft: Effect = {
    stage: 'after-verify',
    async perform() {
      const { checks } = await diagnose(createContext(host, { ...options, mode: 'check', yes: false }), names);
      const left = checks.filter(({ status }) => status === 'fail');
      return {
        value: undefined,
        diagnostics: [...groupBy(left, ({ name, about, detail }) => `${about?.server ?? name} ${detail}`).values()].map(
          (same) => {
            const { name, about, code = 'blocked', detail, fix } = same[0] as CheckLine;
            const where = clientList(unique(same.flatMap((each) => each.about?.client ?? [])));
            const what = about && same.length > 1 ? `${about.server} in ${where}` : name;
            return difference(code, `${what} was not repaired: ${detail} ${fix ?? ''}`.trim());
          },
        ),
      };
    },
  };
  return {
    ...operation,
    label: 'doctor --fix',
    desired: { ...operation.desired, changes: [...(operation.desired.changes ?? []), ...unread.value] },
    effects: [whatIsLeft],
    notes: [...diagnostics, ...unread.diagnostics, ...(operation.notes ?? [])],
  };
}
