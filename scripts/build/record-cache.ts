// Runs one command from the chunks in the folder above, and adds the functions that it ran to their code caches.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Script } from 'node:vm';
import { runChunks } from './load-chunks.ts';

const scripts = new Map<string, Script>();
process.on('exit', () => {
  for (const [cache, script] of scripts) writeFileSync(cache, script.createCachedData());
});
runChunks(
  (name) => {
    if (!name.startsWith('./')) return undefined;
    const cache = resolve('..', `${name}.cache`);
    const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
    scripts.set(cache, new Script(readFileSync(resolve('..', name), 'utf8'), { filename: name, cachedData }));
    return scripts.get(cache);
  },
  process.getBuiltinModule,
  import.meta.filename,
);
