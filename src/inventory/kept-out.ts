import type { Client } from '../clients/client.ts';
import { shortId } from '../formats/ids.ts';
import { findDestination } from '../launch/remote.ts';
import { entryName } from './config-files.ts';
import type { Context } from './context.ts';
import type { Entry } from './scan.ts';

// A hand-written server has no setup that could record its removal from one client, so the state lists these ids.

/** The id includes the destination, so that a different server with the same name is not excluded. */
export function keptOutId({ name, spec, project }: Entry, client: Client): string {
  return shortId(client.id, entryName(client, name), project, spec && findDestination(spec, project));
}

/** Whether the user has removed this server from that client. */
export function isKeptOut({ state }: Context, entry: Entry, client: Client): boolean {
  return state.keptOut?.includes(keptOutId(entry, client)) ?? false;
}
