import { read } from '../formats/path.ts';
import { contains, isMap } from '../formats/value.ts';
import { type Diagnostic, toDiagnostic } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { fileFailure, readPlace, readSnapshot } from '../inventory/files.ts';
import { withoutEmpties } from '../kinds/server.ts';
import type { FileWrite } from './commit.ts';

/** Reads each written file back. A client that was open may have saved its own copy over ours already. */
export async function verify(host: Host, written: FileWrite[]): Promise<Diagnostic[]> {
  const diagnostics: Diagnostic[] = [];
  for (const { real, bytes, place, steps, clients } of written) {
    try {
      const now = readPlace(host, place, real);
      if (now && bytes ? now.equals(bytes) : now === bytes) continue;
      const { document } = await readSnapshot(host, place);
      const onlyRemoves = steps.every(({ after }) => after === undefined);
      const lost = steps.find(({ path, after }) => {
        const found = read(document, path);
        if (after === undefined) return found !== undefined && onlyRemoves;
        return !contains(found, isMap(after) ? withoutEmpties(after) : after);
      });
      if (!lost) continue;
      const message = `Something overwrote "${lost.name}" in ${tilde(host, place.file)} right after it was written.`;
      throw new Failure('overwritten', message, 'Quit the client, then run the command again.');
    } catch (error) {
      const failure = fileFailure(host, place, error);
      diagnostics.push(
        ...(clients.length > 0 ? clients : [undefined]).map((client) => ({
          ...toDiagnostic(failure, { client }),
          code: 'overwritten' as const,
        })),
      );
    }
  }
  return diagnostics;
}
