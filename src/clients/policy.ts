/** A server as a policy sees it: with a command line, or with a URL. */
export type Candidate = { name: string } & ({ argv: string[]; url?: undefined } | { url: string; argv?: undefined });

export interface ManagedPolicy {
  /** The file whose rule denies the server. With `isWidened`, programs are compared by name, ignoring their folder. */
  findDenial: (server: Candidate, isWidened?: boolean) => string | undefined;
  /** The file of an allowlist that does not include the server. */
  findOmission: (server: Candidate) => string | undefined;
  /** The programs that the allowlist names for a server of this name, as it spells them. */
  programsFor: (name: string) => string[];
}
