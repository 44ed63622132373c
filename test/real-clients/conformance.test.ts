import { test } from 'vitest';
import { rows } from './support/clients.ts';
import { conforms } from './support/conformance.ts';

test.for(Object.keys(rows).filter((id) => !rows[id].open))('%s conforms', { timeout: 300_000 }, conforms);
