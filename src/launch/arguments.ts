export interface Argument {
  text: string;
  /** It followed its flag with `=`. */
  joined?: boolean;
}

/** `--config=X` and `--config X` as the same two arguments. */
export function splitFlags(argv: string[]): Argument[] {
  return argv.flatMap((word): Argument[] => {
    const [, flag, value] = /^(--?[\w-]+)=(.*)$/s.exec(word) ?? [];
    return flag ? [{ text: flag }, { text: value as string, joined: true }] : [{ text: word }];
  });
}
