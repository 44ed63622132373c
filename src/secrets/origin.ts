const labels = {
  manifest: 'the manifest',
  stored: 'its secret file',
  shell: 'this shell',
  'env-file': 'its env file',
  earlier: 'an earlier run',
  command: 'its command',
  prompt: 'the prompt',
  default: 'its default',
  user: 'you',
  entry: 'the entry',
};

/** Where a secret's value came from. An object names the client whose entry had it. */
export type SecretOrigin = keyof typeof labels | { clientName: string };

export function describeOrigin(origin: SecretOrigin): string {
  return typeof origin === 'string' ? labels[origin] : `its entry in ${origin.clientName}`;
}
