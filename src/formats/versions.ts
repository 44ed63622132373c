/** Whether `offered` comes after `current`, by their numbers. A pre-release comes before its release. */
export function isNewer(offered: string, current: string): boolean {
  const [a, b] = [offered, current].map((version) => {
    const [, numbers = '', rest = ''] = /^v?([\d.]*\d)?([^+]*)/.exec(version) ?? [];
    return {
      numbers: numbers.replace(/(?:\.0+)+$/, ''),
      rest,
      stage: rest === '' ? 0 : rest.includes('post') ? 1 : -1,
    };
  }) as [Parts, Parts];
  const order = (x: string, y: string): number => x.localeCompare(y, 'en', { numeric: true });
  return (order(a.numbers, b.numbers) || a.stage - b.stage || order(a.rest, b.rest)) > 0;
}

interface Parts {
  numbers: string;
  rest: string;
  stage: number;
}
