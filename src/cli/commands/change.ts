import { clientById } from '../../clients/registry.ts';
import { editOperation } from '../../commands/edit.ts';
import { initOperation } from '../../commands/init.ts';
import { switchOperation } from '../../commands/switch.ts';
import type { Invocation } from '../flags.ts';
import { pairs } from '../options.ts';
import { runWriting } from '../pipeline.ts';

// The commands that change entries which are there already.

export function enable(invocation: Invocation, names: string[]): Promise<number> {
  return runWriting(invocation, (context) => switchOperation(context, names, true));
}

export function disable(invocation: Invocation, names: string[]): Promise<number> {
  return runWriting(invocation, (context) => switchOperation(context, names, false));
}

export function edit(
  invocation: Invocation<{ env?: string[]; unset?: string[]; rename?: string }>,
  name: string,
): Promise<number> {
  const { env, unset = [], rename } = invocation.flags;
  const edits = { env: pairs(env, '--env') ?? {}, unset, rename: rename === name ? undefined : rename };
  return runWriting(invocation, (context) => editOperation(context, name, edits));
}

export function init(invocation: Invocation<{ from?: string }>): Promise<number> {
  const { from } = invocation.flags;
  return runWriting(invocation, (context) => initOperation(context, from === undefined ? undefined : clientById(from)));
}
