import path from 'node:path';
import { expect } from 'vitest';
import { parseConfig, secret } from './walk-world.ts';

/** Runs mcprig, and checks what must hold after any command. */
export async function run(walk, args, project, codes) {
  const { box, world, log } = walk;
  const cwd = world.at(project);
  const result = await box.run(args, { cwd, env: { HOME: world.home } });
  log.push(`~/${path.relative(world.home, cwd)}$ mcprig ${args}  # exit ${result.code}`);
  expect(codes, result.output).toContain(result.code);
  expect(result.output).not.toMatch(/Cannot read prop|is not a function|not iterable|call stack/);
  expect(result.output).not.toContain(secret);
  // Exit 1 is a refusal here, such as a name that another set-up owns. No write may fail.
  expect(result.output).not.toMatch(/could not be (?:rolled back|reversed)/);

  world.expectForeignBytes();
  const files = configFiles(world);
  for (const [name, text] of Object.entries(files)) {
    expect(() => parseConfig(name, text), name).not.toThrow();
    expect(text, name).not.toContain(secret);
  }
  if (args.includes('--force')) walk.added = [];
  for (const { name, text } of walk.added) expect(files[name], `what the user added to ${name}`).toContain(text);
  const receipts = world.at(undefined, '.local/state/mcprig/receipts.json');
  if (box.exists(receipts)) expect(box.read(receipts)).not.toContain(secret);
  return result;
}

/** All files but the manifests and mcprig's secret files. */
export function configFiles(world) {
  const isOther = (name) => /(?:^|\/)rigs\/|^\.config\/mcprig\//.test(name);
  return Object.fromEntries(Object.entries(world.files()).filter(([name]) => !isOther(name)));
}

export async function undoAll(walk, args) {
  for (let count = 0; count <= 100; count++) {
    if (/nothing to undo/i.test((await run(walk, args, undefined, [0])).output)) return;
  }
  throw new Error('`undo` never ran out of runs.');
}
