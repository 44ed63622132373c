import { clientById } from '../../clients/registry.ts';
import { editOperation } from '../../commands/edit.ts';
import { ejectOperation } from '../../commands/eject.ts';
import { initOperation } from '../../commands/init.ts';
import { switchOperation } from '../../commands/switch.ts';
import { usageFailure } from '../../host/failure.ts';
import type { Invocation } from '../flags.ts';
import { pairs } from '../options.ts';
import { runWriting } from '../pipeline.ts';

// The commands that change existing entries.

export function enable(invocation: Invocation<{ only?: boolean }>, names: string[]): Promise<number> {
  return runWriting(invocation, (context) => switchOperation(context, names, true, invocation.flags.only));
}

export function disable(invocation: Invocation, names: string[]): Promise<number> {
  return runWriting(invocation, (context) => switchOperation(context, names, false));
}

interface EditFlags {
  env?: string[];
  unset?: string[];
  rename?: string;
  url?: string;
  denyTool?: string[];
  onlyTool?: string[];
  allTools?: boolean;
}

export function edit(invocation: Invocation<EditFlags>, name: string, argv: string[]): Promise<number> {
  const {
    env,
    unset = [],
    rename,
    url,
    denyTool: deny = [],
    onlyTool: only = [],
    allTools: showsAll = false,
  } = invocation.flags;
  if (url !== undefined && argv.length > 0)
    throw usageFailure('A server has either a command or a URL.', 'Leave one of them out.');
  const edits = {
    env: pairs(env, '--env') ?? {},
    unset,
    rename: rename === name ? undefined : rename,
    launch: url !== undefined ? { url } : argv.length > 0 ? { argv } : undefined,
    tools: showsAll || deny.length + only.length > 0 ? { deny, only, showsAll } : undefined,
  };
  return runWriting(invocation, (context) => editOperation(context, name, edits));
}

export function eject(invocation: Invocation, names: string[]): Promise<number> {
  return runWriting(invocation, (context) => ejectOperation(context, names));
}

export function init(invocation: Invocation<{ from?: string }>): Promise<number> {
  const { from } = invocation.flags;
  return runWriting(invocation, (context) => initOperation(context, from === undefined ? undefined : clientById(from)));
}
