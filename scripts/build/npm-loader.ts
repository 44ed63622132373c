// The npm command's entry point. bundle.ts puts the chunks before it.
import { Script } from 'node:vm';
import type { Chunks } from './chunks.ts';
import { runChunks } from './load-chunks.ts';

declare const chunks: Chunks;

runChunks((name) => (chunks[name] ? new Script(chunks[name], { filename: name }) : undefined), require, __filename);
