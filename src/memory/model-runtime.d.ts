// Made by scripts/build/model-runtime.ts.
declare module 'mcprig:model-runtime' {
  /** model-thread.ts with its libraries, as one script. */
  export const threadSource: string;
  /** The name of ONNX Runtime's compressed WebAssembly: an asset of the binary, and a file beside the npm bundle. */
  export const engineName: string;
}
