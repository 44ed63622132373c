import type { Client } from '../clients/client.ts';
import { type Dialect, fieldsFor } from '../clients/dialect.ts';
import { expansions } from '../clients/expansion.ts';
import { typedRemote } from '../clients/parts.ts';
import { type Format, parserFor } from '../formats/document.ts';
import { edit, type Path } from '../formats/edit.ts';
import type { Json } from '../formats/value.ts';
import { exists } from '../host/read.ts';
import { secretPath } from '../launch/secret-file.ts';
import { secretNames } from '../manifest/literals.ts';
import { fillSecrets } from '../manifest/variables.ts';
import { entryPath } from './places.ts';
import type { Resolver } from './resolver.ts';
import { note } from './run.ts';
import { launchFor, type Named, secretsId } from './server-claims.ts';

export interface Piece {
  path: Path;
  value: Json;
}

const common: Dialect = {
  expansion: { ...expansions.braces, touches: expansions.none.touches },
  cwdKey: 'cwd',
  ...typedRemote,
};

/** Entries to paste by hand: in a client's own shape, else as the usual `mcpServers` block. */
export function snippetPieces(resolver: Resolver, servers: Named[], client?: Client): Piece[] {
  const dialect = (resolver.portable ? client?.projectDialect : undefined) ?? client?.dialect ?? common;
  return servers.flatMap((named) => {
    const fields = fieldsFor(dialect, named.name, launchFor(resolver, named, dialect));
    if (typeof fields === 'string') {
      note(resolver.run, 'skip', `${named.name}: ${fields}.`, client?.id);
      return [];
    }
    const container = client?.containers?.at(-1) ?? ['mcpServers'];
    return [
      {
        path: client ? entryPath(client, container, named.name) : [...container, named.name],
        value: { ...fields.value, ...fields.seed },
      },
    ];
  });
}

/** A server whose secrets are not stored yet gets a placeholder for each, in place of the wrapper. */
export function withPlaceholders({ run, setup }: Resolver, { name, server }: Named): Named {
  const names = server.url ? [] : secretNames(server);
  if (names.length === 0 || exists(secretPath(run.host, secretsId(setup, name), setup.project)))
    return { name, server };
  note(run, 'todo', `Fill in ${names.join(', ')} by hand, or let \`mcprig setup\` keep the value out of the file.`);
  const env = { ...Object.fromEntries((server.secrets ?? []).map((key) => [key, `\${${key}}`])), ...server.env };
  const filled = Object.entries(env).map(([key, value]) => [key, fillSecrets(value, (secret) => `<${secret}>`)]);
  return { name, server: { ...server, secrets: [], env: Object.fromEntries(filled) } };
}

/** The text of a file that holds only these pieces. */
export async function renderPieces(format: Format, pieces: Piece[]): Promise<string> {
  const parse = await parserFor(format);
  return pieces.reduce((document, { path, value }) => edit(parse, document, path, value).document, parse('')).text;
}
