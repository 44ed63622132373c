import type { CheckLine } from '../../commands/doctor-lines.ts';
import { groupBy, unique } from '../../formats/value.ts';
import { clientList } from '../../formats/words.ts';
import { checkLines } from './checks.ts';
import type { Terminal } from './terminal.ts';

const order: CheckLine['status'][] = ['fail', 'warn', 'skip', 'ok'];

/** Renders one verdict per server, failures first. `--verbose` adds passed checks and notes for server authors. */
export function diagnosisLines(
  terminal: Terminal,
  checks: CheckLine[],
): { lines: string[]; verdicts: CheckLine['status'][] } {
  const shown = checks.filter(({ isDetail }) => !isDetail || terminal.verbose);
  const general = shown
    .filter(({ about }) => !about)
    .map((check) => ({ status: check.status, lines: checkLines(terminal, check) }));
  const servers = [
    ...groupBy(
      shown.filter(({ about }) => about),
      ({ about }) => about?.server ?? '',
    ).values(),
  ].map((own) => renderServerVerdict(terminal, own));
  const blocks = [...general, ...servers].sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  return { lines: blocks.flatMap(({ lines }) => lines), verdicts: blocks.map(({ status }) => status) };
}

function renderServerVerdict(
  terminal: Terminal,
  checks: CheckLine[],
): { status: CheckLine['status']; lines: string[] } {
  const worstOf = (some: CheckLine[]): CheckLine['status'] =>
    order.find((each) => some.some(({ status }) => status === each)) ?? 'ok';
  // An error found without starting the entry also explains its failed probe, so only that error is shown.
  const telling = [...groupBy(checks, ({ about }) => `${about?.client} ${about?.place}`).values()].flatMap((own) => {
    const faults = own.filter(({ status }) => status === 'fail');
    const [causes, details] = [faults.filter(({ about }) => !about?.isProbe), own.filter(({ isDetail }) => isDetail)];
    if (worstOf(own) === 'ok') return [own.filter(({ isDetail }) => !isDetail).at(-1) ?? [], details].flat();
    return [
      ...(causes.length > 0 ? causes : faults),
      ...own.filter(({ status }) => status === 'warn' || (status === 'skip' && faults.length === 0)),
      ...own.filter(
        ({ status, about, isDetail }) => status === 'ok' && about?.isProbe && !isDetail && faults.length === 0,
      ),
      ...details,
    ];
  });
  const status = worstOf(telling);
  const isFaulty = status === 'fail' || status === 'warn';
  // Passing clients share one line, whatever their start times, and are left out when the server has a problem.
  const groups = [
    ...groupBy(telling, (each) =>
      each.status === 'ok' && !each.isDetail ? '' : `${each.status} ${each.detail} ${each.fix}`,
    ).values(),
  ]
    .filter(
      ([first]) => !isFaulty || first?.status !== 'ok' || first.isDetail || (status === 'warn' && first.about?.isProbe),
    )
    .sort(([a], [b]) => order.indexOf((a as CheckLine).status) - order.indexOf((b as CheckLine).status));
  const lines = groups.flatMap((same, at) => {
    const first = same[0] as CheckLine;
    const names = unique(same.map(({ about }) => about?.client));
    const places = unique(same.map(({ about }) => about?.place));
    const where = `${clientList(names as string[])} (${places.join('; ')})`;
    const own = checkLines(terminal, {
      ...first,
      name: at === 0 ? `${first.about?.server} in ${where}` : `in ${where}`,
    });
    return at === 0 ? own : own.map((line) => `  ${line}`);
  });
  return { status, lines };
}
