import { read } from '../formats/edit.ts';
import { contains, isEmpty, isMap } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { holds } from '../host/write.ts';
import type { Landing } from './commit.ts';
import { fileFailure, readSnapshot } from './files.ts';
import type { Run } from './run.ts';

/** Reads each written file back. A client that was open may have saved its own copy over ours already. */
export async function verify(run: Run, landings: Landing[]): Promise<void> {
  for (const { real, bytes, place, steps, clients } of landings) {
    try {
      if (holds(real, bytes)) continue;
      const { document } = await readSnapshot(run.host, place);
      const lost = steps.find(({ path, after }) => {
        const found = read(document, path);
        if (after === undefined) return found !== undefined && !steps.some((other) => other.after !== undefined);
        return !contains(
          found,
          isMap(after) ? Object.fromEntries(Object.entries(after).filter(([, value]) => !isEmpty(value))) : after,
        );
      });
      if (lost)
        throw new Failure(
          `Something saved over "${lost.name}" in ${tilde(run.host, place.file)} right after it was written.`,
          'Quit the client, then run the command again.',
        );
    } catch (error) {
      const failure = fileFailure(run.host, place, error);
      run.problems.push(
        ...(clients.length > 0 ? [...new Set(clients)] : [undefined]).map((client) => ({
          client,
          failure,
          landed: true,
        })),
      );
    }
  }
}
