import type { FileTree } from '../formats/content.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import type { Check } from '../manifest/schema.ts';
import type { SecretFile } from '../secrets/file.ts';
import type { Literal } from '../secrets/literals.ts';
import type { Setup } from '../store/state.ts';

/** A set-up as this run wants it, beside its record from before. */
export interface SetupRequest {
  setup: Setup;
  before?: Setup;
  /** What the set-up's record must not hold: the credentials in the manifest's text, and its checks as written. */
  literals: Literal[];
  checks: Check[];
  /** A pack's files, by their paths from the manifest's folder, while they are not stored yet. Its launchers may be missing too. */
  carried?: FileTree;
  /** By server: the secrets to go by, in place of those in its file. */
  stored?: Record<string, SecretFile>;
  /** It is updated along with the set-up that the user means, so `--input` answers only what is new to it. */
  keepsAnswers?: boolean;
  /** The user has run this pack's installer, or named the pack to set it up. */
  isInstalling?: boolean;
  /** What interpreting the manifest's texts had to say. */
  diagnostics: Diagnostic[];
}
