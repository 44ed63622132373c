import { decode } from '../formats/encoding.ts';
import { TextError } from '../formats/syntax.ts';
import { asFailure, usageFailure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';

/** The text of a stream, up to the limit for a manifest. */
export async function readLimited(stream: AsyncIterable<Uint8Array>, label: string): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MiB)
      throw usageFailure(
        `The manifest from ${label} is larger than the limit of 1 MiB.`,
        'Make it smaller.',
        'file-too-large',
      );
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), label);
}

export function readSmallText(host: Host, file: string): string | undefined {
  let bytes: Buffer | undefined;
  try {
    bytes = readBytes(file, MiB, tilde(host, file));
  } catch (error) {
    const { message, fix, code } = asFailure(error);
    throw usageFailure(message, fix, code);
  }
  return bytes && decodeText(bytes, tilde(host, file));
}

function decodeText(bytes: Buffer, label: string): string {
  try {
    return decode(bytes).text;
  } catch (error) {
    throw error instanceof TextError ? usageFailure(error.in(label), error.fix, 'invalid-manifest') : error;
  }
}
