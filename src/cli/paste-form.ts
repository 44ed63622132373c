import type { Json, Key } from '../formats/value.ts';
import { withValue } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { findInput, inputsIn } from '../manifest/inputs.ts';
import type { Manifest } from '../manifest/schema.ts';
import { activeServers } from '../resolve/servers.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { secretNames } from '../secrets/literals.ts';
import { interpret } from '../sources/interpret.ts';
import { serverNames } from '../store/setups.ts';
import { askForm } from './prompts.ts';

// Placeholders can only be guessed from their look, so the user gets to review and edit every pasted value.

interface Field {
  label: string;
  initial: string;
  hint?: string;
  isSecret: boolean;
  /** Returns the request with this answer applied. */
  apply: (request: SetupRequest, answer: string) => SetupRequest;
}

/** The requests with the user's changes. A field that is left empty is asked for later, if it is needed. */
export async function askForValues(host: Host, requests: SetupRequest[]): Promise<SetupRequest[]> {
  const fields = requests.flatMap((request, at) =>
    listFields(request, requests.length > 1).map((field) => ({ ...field, at })),
  );
  if (fields.length === 0) return requests;
  const answers = await askForm(host, 'Check these values', fields);
  const changed = fields.flatMap((field, index) =>
    (answers[index] ?? '') === field.initial || !answers[index] ? [] : [{ ...field, answer: answers[index] }],
  );
  return requests.map((request, at) => {
    const own = changed.filter((field) => field.at === at);
    if (own.length === 0) return request;
    const edited = own.reduce((each, { apply, answer }) => apply(each, answer), request);
    // A value that was typed here may hold a credential.
    const { manifest, literals } = interpret(edited.setup.manifest, {
      style: 'words',
      asWritten: true,
      earlier: request.setup.manifest,
    });
    return { ...edited, setup: { ...edited.setup, manifest }, literals: [...edited.literals, ...literals] };
  });
}

function listFields({ setup, literals }: SetupRequest, isOneOfSeveral: boolean): Field[] {
  const { manifest } = setup;
  return activeServers(setup).flatMap(({ name, server }) => {
    const prefix = isOneOfSeveral || serverNames(setup).length > 1 ? `${name} ` : '';
    const texts: [label: string, path: Key[], text: unknown][] = [
      ['command', ['command'], server.command],
      ['url', ['url'], server.url],
      ...(server.args ?? []).map((arg, at): [string, Key[], string] => [`argument ${at + 1}`, ['args', at], arg]),
      ...(['env', 'headers'] as const).flatMap((key) =>
        Object.entries(server[key] ?? {}).map(([each, text]): [string, Key[], string] => [each, [key, each], text]),
      ),
      ['cwd', ['cwd'], server.cwd],
    ];
    const values = texts.flatMap(([label, path, text]): Field[] =>
      typeof text !== 'string' || /\$\{(?!home\}|project\})/.test(text)
        ? []
        : [
            {
              label: prefix + label,
              initial: text,
              isSecret: false,
              apply: (request, answer) => {
                const own = withValue(
                  request.setup.manifest as Json,
                  ['mcpServers', name, ...path],
                  answer,
                ) as Manifest;
                return { ...request, setup: { ...request.setup, manifest: own } };
              },
            },
          ],
    );
    const plain = inputsIn(manifest, server).filter(
      (key) => !findInput(manifest, key)?.secret && !findInput(manifest, key)?.choices,
    );
    const inputs = plain.map(
      (key): Field => ({
        label: prefix + key,
        initial: '',
        hint: findInput(manifest, key)?.description,
        isSecret: false,
        apply: (request, answer) => ({
          ...request,
          setup: { ...request.setup, answers: { ...request.setup.answers, [key]: answer } },
        }),
      }),
    );
    const secrets = secretNames(server).map(
      (key): Field => ({
        label: prefix + key,
        initial: literals.find((each) => each.server === name && each.name === key)?.value ?? '',
        isSecret: true,
        apply: (request, value) => ({
          ...request,
          literals: [{ server: name, name: key, value }, ...request.literals],
        }),
      }),
    );
    return [...values, ...inputs, ...secrets];
  });
}
