import { readEntry } from '../clients/read-entry.ts';
import type { Fields } from '../clients/write-entry.ts';
import { quotePosix } from '../formats/shell.ts';
import { equal } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { exit } from '../host/failure.ts';
import { isInstalled } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import type { Slot } from '../inventory/slots.ts';
import { appliesEverywhere, listSwitches, switchesSet } from '../inventory/switches.ts';
import { makeReceiptKey, sameOwner } from '../store/state.ts';
import type { Claim, Claimant } from './kind.ts';
import { changedKeys, merged, usuallyImplied } from './merge.ts';
import { keepHarmlessSettings } from './server-replacement.ts';
import { entryClaim, switchClaim, switchOff, switchOn } from './switch.ts';

// Combines a server's claim with the ways to disable it: the manifest, the user's switch and mcprig.local.json.

/** For a server that its manifest disables: the setup's existing entry is switched off, and otherwise unchanged. */
export async function disabledClaim(
  context: Context,
  { setup, receipts, isAdopting }: Claimant,
  name: string,
  slot: Slot,
): Promise<Claim[]> {
  const { client, at, path, value, parked } = slot;
  const owner = { setup: setup.id, client: client.id };
  const receipt = receipts.get(makeReceiptKey(context, { place: at.place, path }));
  const forTeam = setup.scope === 'project';
  const held = { kind: 'server', name, owner, setup, place: at.place, path, isHeld: true } as const;
  const isAdopted = isAdopting && !receipt && value !== undefined;
  const isOwned = receipt?.owners.some((each) => sameOwner(each, owner)) && (value !== undefined || forTeam);
  if (!isAdopted && !isOwned) return [];
  const entry = { ...slot, name, scope: setup.scope, project: setup.project, value: value ?? null };
  const isOff =
    value === undefined ||
    parked !== undefined ||
    (at.dialect.switchKey !== undefined && readEntry(at.dialect, value)?.disabled === true) ||
    (!forTeam && (await switchesSet(context, entry)).some((each) => appliesEverywhere(each, setup)));
  const switching = isOff ? [] : switchOff(context, entry, forTeam);
  // mcprig owns none of an adopted entry's fields until it is switched on.
  if (!receipt) return [{ ...held, value: {}, off: true, switching }];
  // A server that the user had already switched off stays off when the manifest enables it again.
  const off = receipt.off || forTeam || !isOff || undefined;
  return [{ ...held, value: receipt.value, off, switching }];
}

/** Adjusts the claim on an enabled server to the current state of its off switches. */
export async function withSwitches(
  context: Context,
  { setup, before, receipts, enabling }: Claimant,
  claim: Claim,
  slot: Slot,
): Promise<(Claim | Diagnostic)[]> {
  const { name, fields } = claim;
  const { client, parked } = slot;
  const receipt = receipts.get(makeReceiptKey(context, claim));
  const entry = { ...slot, name, scope: setup.scope, project: setup.project, value: slot.value ?? null };
  const set = await switchesSet(context, entry);
  // After `enable --client`, the other clients stay off as if the user had switched each one off.
  if (enabling?.includes(name) ? isSelected(context.options, client.id) && slot.value !== undefined : receipt?.off) {
    const byManifest = receipt?.off === true;
    return [{ ...claim, switching: switchOn(context, entry, setup.scope === 'project' ? [] : set, byManifest) }];
  }
  if (parked) {
    const told = note(
      'todo',
      'switched-off',
      `"${name}" is switched off in this client. To use it, run: mcprig enable ${quotePosix(name)}`,
      client.id,
    );
    if (!receipt) return [told];
    const isEdited = changedKeys(parked.value, receipt.value, claim.value, usuallyImplied).length > 0;
    const next = isEdited
      ? parked.value
      : merged(
          claim.isOtherServer?.(parked.value) ? keepHarmlessSettings(slot.at.dialect, parked.value) : parked.value,
          fields as Fields,
          receipt.value,
        );
    const switching = equal(next, parked.value) ? [] : [entryClaim(context, entry, next)];
    return [{ ...claim, value: isEdited ? receipt.value : claim.value, isHeld: true, switching }, told];
  }

  const own = listSwitches(context, entry).find(({ reach }) => reach === 'project');
  const [isIdle, wasIdle] = [setup, before].map((each) => each?.idle?.includes(name));
  if (own && (isIdle || wasIdle))
    return [{ ...claim, switching: [switchClaim(context, entry, own, isIdle ? own.value : undefined)] }];
  const isOff = set.length > 0;
  if (!isIdle || isOff || !isInstalled(context, client)) return [{ ...claim, isOff }];
  const how = client.switches
    ? `run: mcprig disable ${quotePosix(name)} --client ${client.id}`
    : 'use its own settings.';
  const message = `It reads ${name} from the team's file. To switch the server off just for yourself, ${how}`;
  return [claim, { ...note('todo', 'shared-file', message, client.id), exitCode: exit.differs }];
}
