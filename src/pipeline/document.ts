import type { Diagnostic } from '../host/diagnostic.ts';
import type { Result } from './result.ts';

// Results as `--json` prints them, and as the library returns them.

export function resultDocument({
  mode,
  filesWritten,
  clients,
  changes,
  probes,
  notes,
  errors,
  preview,
}: Result): object {
  return {
    mode,
    changed: filesWritten > 0,
    clients: clients.map((client) => ({ ...client, notes: client.notes.map(jsonNote) })),
    changes,
    probes,
    notes: notes.map(jsonNote),
    errors: errors.map(jsonError),
    diff: preview.join('\n'),
  };
}

export function jsonNote({ code, level, message, subject }: Diagnostic): object {
  return { code, level, text: message, client: subject.client };
}

export function jsonError({ code, subject, message, fix, snippet, details }: Diagnostic): object {
  return { code, client: subject.client, message, fix, snippet, ...details };
}
