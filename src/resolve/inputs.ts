import { nearest } from '../formats/nearest.ts';
import { compact, mapValues, valueAt } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { variable } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { findInput, findOptionalFlag, inputsIn, referenceTo } from '../manifest/inputs.ts';
import type { Input, Manifest, When } from '../manifest/schema.ts';
import { applies, decidingInputs } from '../manifest/when.ts';
import { withoutLiterals } from '../secrets/literals.ts';
import { isSecretName, looksSecret } from '../secrets/recognise.ts';
import { withSecretInputs } from '../sources/declare-inputs.ts';
import { findPackFolder, serverNames, setupLabel } from '../store/setups.ts';
import { formsInUse } from './entry-references.ts';
import { activeServers } from './servers.ts';
import type { Ask, Detected, SetupRequest } from './setup-request.ts';
import { askToPass, mayReadVariable } from './shell-access.ts';

/** An input or a secret that has no value. */
export interface MissingInput {
  name: string;
  secret: boolean;
  description: string;
}

/** Finds answers for the non-secret inputs that a setup uses, and lists those that are still missing. */
export async function answerInputs(
  context: Context,
  request: Detected,
  ask?: Ask,
  only?: string[],
): Promise<{ request: SetupRequest; missing: MissingInput[]; diagnostics: Diagnostic[] }> {
  const { host, options } = context;
  const { setup } = request;
  const { manifest } = setup;
  if (!manifest.inputs)
    return {
      request: { ...request, setup: { ...setup, answers: undefined, omitted: undefined } },
      missing: [],
      diagnostics: [],
    };
  // A pack's scripts get every plain input.
  const isHere = (when: When | undefined): boolean => applies(when, { platform: host.platform, setup });
  const used =
    only ??
    (findPackFolder(host, setup)
      ? Object.keys(manifest.inputs)
      : inputsIn(manifest, [
          activeServers({ ...setup, omitted: [] }).flatMap((named) => formsInUse(request, named)),
          manifest.hooks?.filter(({ when }) => isHere(when)),
          decidingInputs(manifest).map(referenceTo),
          manifest.checks,
          manifest.settings,
          setup.rules,
          setup.clientRules,
        ]));
  // A server that is switched off keeps its answers.
  const resting = inputsIn(
    manifest,
    Object.values(manifest.mcpServers ?? {}).filter(({ disabled }) => disabled),
  );
  const isResting = (name: string): boolean => resting.includes(name) && !used.includes(name);
  const answers = Object.fromEntries(Object.entries(setup.answers ?? {}).filter(([name]) => isResting(name)));
  const isOff = Object.values(manifest.mcpServers ?? {}).every(({ disabled }) => disabled);
  const omitted = (setup.omitted ?? []).filter((name) => isResting(name) || (isOff && !used.includes(name)));
  const [missing, withheld]: [MissingInput[], string[]] = [[], []];
  const isOpen = (name: string): boolean => {
    const { secret, required, default: fallback } = findInput(manifest, name) as Input;
    return !secret && (required === false || fallback !== undefined) && options.inputs?.[name] === undefined;
  };
  const optional = request.before || options.yes ? 0 : used.filter(isOpen).length;
  const skipsOptional =
    optional > 3 && (await ask?.confirm(`It has ${optional} optional settings. Go through them?`)) === false;
  for (const name of used) {
    const input = findInput(manifest, name) as Input;
    if (input.secret) continue;
    const isChoice = (value: string | undefined): boolean =>
      value !== undefined && (input.choices?.includes(value) ?? true);
    const isOld = request.before && findInput(request.before.manifest, name);
    const typed = request.keepsAnswers && isOld ? undefined : (valueAt(options.inputs, [name]) as string | undefined);
    const given =
      findOptionalFlag(input) && (typed === 'true' || typed === 'false')
        ? typed === 'true'
          ? findOptionalFlag(input)
          : ''
        : typed;
    const isCleared = given === '' && input.required === false;
    if (given !== undefined && !isChoice(given) && !isCleared)
      throw usageFailure(`The input ${name} cannot be "${given}".`, `Choose one of: ${input.choices?.join(', ')}.`);
    const remembered = valueAt(setup.answers, [name]) as string | undefined;
    const inShell = input.fromEnv || options.secrets?.includes(name) ? variable(host, name) : undefined;
    const isWanted = inShell !== undefined && (given ?? remembered) === undefined;
    const mayRead =
      mayReadVariable(context, request, name) ||
      (isWanted && !options.yes && (await askToPass(ask, name, 'this shell', setupLabel(host, setup))));
    if (isWanted && !mayRead && !ask) withheld.push(name);
    const exported = mayRead ? inShell : undefined;
    const known = [
      given,
      ...(may(context, 'refresh') || options.secrets?.includes(name) ? [exported, remembered] : [remembered, exported]),
    ].find(isChoice);
    // An optional input is asked for only the first time, and never under --yes.
    const canDoWithout = input.default !== undefined || input.required === false;
    const isAsked = known === undefined && !isCleared && !(canDoWithout && (options.yes || skipsOptional || isOld));
    const answer = isAsked ? (await ask?.input(name, input)) || undefined : isCleared ? undefined : known;
    if (answer !== undefined && !(isAsked && answer === input.default))
      answers[name] = stripRepeatedUrlSuffix(manifest, name, answer).replace(/^~(?=$|[\\/])/, () => host.home);
    else if (input.default === undefined && input.required === false) omitted.push(name);
    else if (input.default === undefined) missing.push({ name, secret: false, description: input.description ?? '' });
  }
  const diagnostics = withheld.map((name) =>
    note(
      'info',
      'variable-withheld',
      `${name} is not read from this shell, since a third-party manifest asks for it. To pass it on, add --input ${name}="$${name}".`,
    ),
  );
  const answered = withSecretAnswers(context, { ...request, setup: { ...setup, answers, omitted } });
  return { request: answered, missing, diagnostics };
}

/**
 * One error that lists all missing inputs. `ungranted` are secrets that need `--secret` to be read from the shell.
 * `asker` is the command that would prompt for them.
 */
export function missingInputs(
  inputs: MissingInput[],
  servers: string[],
  ungranted: string[] = [],
  asker = 'the command',
): Failure {
  const named = (secret: boolean): string[] =>
    inputs.filter((input) => input.secret === secret).map(({ name }) => name);
  const [plain, secrets] = [named(false), named(true)];
  const needs = [
    plain.length > 0 && `the input${plain.length > 1 ? 's' : ''} ${plain.join(', ')}`,
    secrets.length > 0 && `the secret${secrets.length > 1 ? 's' : ''} ${secrets.join(', ')}`,
  ]
    .filter(Boolean)
    .join(' and ');
  const lines = inputs
    .flatMap(({ name, description }) => (description ? [`\n  ${name}: ${description}`] : []))
    .join('');
  const who = servers.length === 1 ? `The server "${servers[0]}" needs` : 'This manifest needs';
  const ways = [
    plain.length > 0 && `pass ${plain.map((name) => `--input ${name}=VALUE`).join(' ')}`,
    secrets.length > 0 && `export ${secrets.join(', ')}`,
    ungranted.length > 0 && `pass ${ungranted.map((name) => `--secret ${name}`).join(' ')}`,
  ].filter(Boolean);
  const fix = `${ways.join(' and ').replace(/^./, (first) => first.toUpperCase())}, or run ${asker} in a terminal to be asked.`;
  return Object.assign(
    new Failure(
      'missing-input',
      `${who} ${needs}, which ${inputs.length === 1 ? 'is' : 'are'} not ${ungranted.length > 0 ? 'given' : 'set'}.${lines}`,
      fix,
    ),
    { details: { inputs, servers, ...(ungranted.length > 0 && { ungranted }) } },
  );
}

/** Rejects an `--input` that matches no declared input, or that would put a secret on the command line. */
export function refuseUnknownInputs({ options }: Context, requests: SetupRequest[]): void {
  const declared = new Map(requests.flatMap(({ setup }) => Object.entries(setup.manifest.inputs ?? {})));
  for (const name of Object.keys(options.inputs ?? {})) {
    if (declared.get(name)?.secret)
      throw usageFailure(
        `${name} is a secret, and a value on a command line is visible to others.`,
        `Export it, or let mcprig ask for it. If it is not a secret, add --plain ${name}.`,
      );
    if (declared.has(name)) continue;
    const meant = nearest(name, [...declared.keys()]);
    throw usageFailure(
      `There is no input "${name}".${meant ? ` Did you mean "${meant}"?` : ''}`,
      declared.size > 0 ? `Inputs: ${[...declared.keys()].join(', ')}.` : 'Leave --input out.',
    );
  }
}

/** An answer that holds a credential, such as a database's URL, makes its input a secret one unless the manifest says otherwise. */
function withSecretAnswers({ options }: Context, request: SetupRequest): SetupRequest {
  const { setup } = request;
  const { answers = {}, manifest } = setup;
  const secret = Object.keys(answers).filter(
    (name) =>
      options.secrets?.includes(name) ||
      (findInput(manifest, name)?.secret === undefined &&
        looksSecret(isSecretName(name) ? '' : name, answers[name] as string)),
  );
  if (secret.length === 0) return request;
  const odd = secret.find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (odd)
    throw usageFailure(
      `The answer for ${odd} holds a credential, but that input's name is not a valid environment variable name.`,
      `Rename the input. If it is not a secret, add --plain ${odd}.`,
      'exposed-secret',
    );
  const inputs = mapValues(manifest.inputs ?? {}, (input, name) =>
    secret.includes(name) ? compact({ ...input, secret: true, fromEnv: undefined }) : input,
  );
  const literals = serverNames(setup).flatMap((server) =>
    secret.map((name) => ({ server, name, value: answers[name] as string })),
  );
  return {
    ...request,
    literals: [...request.literals, ...literals],
    setup: {
      ...setup,
      manifest: withoutLiterals(withSecretInputs({ ...manifest, inputs }), {
        plain: Object.values(manifest.mcpServers ?? {}).flatMap(({ env = {} }) => Object.keys(env)),
      }).manifest,
      answers: Object.fromEntries(Object.entries(answers).filter(([name]) => !secret.includes(name))),
    },
  };
}

/** If a full URL is given where a host is expected, strips the path suffix that the manifest appends anyway. */
function stripRepeatedUrlSuffix({ mcpServers }: Manifest, name: string, answer: string): string {
  const [, after] = /^https?:\/\//.test(answer) ? JSON.stringify(mcpServers).split(`://${referenceTo(name)}`) : [];
  if (after === undefined) return answer;
  const [rest = ''] = after.split(/["?]/);
  const address = answer.replace(/\/+$/, '');
  const ends = [...rest.matchAll(/(?<=.)(?:\/|$)/g)].map(({ index }) => rest.slice(0, index));
  const shared = ends.findLast((end) => address.endsWith(end)) ?? '';
  return address.slice(0, address.length - shared.length);
}
