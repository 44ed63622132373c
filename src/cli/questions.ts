import { oneLine } from '../formats/words.ts';
import { type Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Input } from '../manifest/schema.ts';
import type { Wrapper } from '../pipeline/tasks.ts';
import type { Ask } from '../resolve/setup-request.ts';
import type { Invocation } from './flags.ts';
import type { Question } from './question.ts';
import { choiceQuestion } from './question.ts';

export type Asker = <Answer>(question: Question) => Promise<Answer>;

/** Shows prompts below the running Listr task. */
export function createTaskAsker<State>(host: Host, task: Wrapper<State>): Asker {
  return async (question) => {
    const [{ prompt }, { ListrEnquirerPromptAdapter }] = await Promise.all([
      import('./prompts.ts'),
      import('@listr2/prompt-adapter-enquirer'),
    ]);
    return prompt(host, question, (options, enquirer) =>
      task.prompt(ListrEnquirerPromptAdapter).run(options as never, { enquirer } as never),
    );
  };
}

/** Asks a yes-or-no question while no task list is running. */
export async function confirm(host: Host, message: string, initial: boolean): Promise<boolean> {
  return (await import('./prompts.ts')).prompt<boolean>(host, { type: 'confirm', initial, message });
}

const LEAVE_OUT = '(leave it out)';

/** Implements the questions that a setup can ask as terminal prompts. */
export function createQuestions(ask: Asker): Ask {
  // Servers from the same pasted snippet may share an input, which is then asked for only once.
  const answers = new Map<string, Promise<string>>();
  // One choice of clients serves everything that a command adds.
  const chosenClients = new Map<string, Promise<string[]>>();
  return {
    clients(found, preselected) {
      const key = JSON.stringify([found.map(({ id }) => id), preselected]);
      const chosen =
        chosenClients.get(key) ??
        ask<string[]>({
          type: 'multiselect',
          message: 'Which clients?',
          hint: '(space toggles, enter accepts)',
          choices: found.map(({ id, name }) => ({ name: id, message: name })),
          initial: preselected ? found.map(({ id }) => id) : [],
          validate: (chosen) => chosen.length > 0 || 'Choose at least one.',
        });
      chosenClients.set(key, chosen);
      return chosen;
    },
    input: (name, input, server) => {
      const key = input.description === undefined ? `${name} ${server}` : `${name} ${input.description}`;
      if (!answers.has(key))
        answers.set(
          key,
          ask<string>(questionFor(name, input, server)).then((answer) => (answer === LEAVE_OUT ? '' : answer)),
        );
      return answers.get(key) as Promise<string>;
    },
    choose: async (message, choices) => Number(await ask(choiceQuestion(message, choices))),
    confirm: (message) => ask({ type: 'confirm', initial: false, message: oneLine(message) }),
  };
}

function questionFor(
  name: string,
  { description, secret, required, default: initial, choices }: Input,
  server?: string,
): Question {
  const isOptional = required === false || initial !== undefined;
  const about = [description, required === false && 'optional'].filter(Boolean).join('; ');
  const message = oneLine(`${name}${server ? ` for ${server}` : ''}${about && ` (${about})`}`).replaceAll(
    /\p{Cc}/gu,
    '',
  );
  if (secret) return { type: 'password', message, ...(isOptional && { validate: () => true }) };
  if (!choices)
    return {
      type: 'input',
      message,
      initial,
      validate: (text) => isOptional || text.trim() !== '' || 'An answer is required.',
    };
  const all = required === false && initial === undefined ? [LEAVE_OUT, ...choices] : choices;
  return { type: 'select', message, choices: all.map((choice) => ({ name: choice, message: choice })), initial };
}

/** Prompts for use while no task list is running. Undefined if the terminal is not interactive. */
export function terminalQuestions({ host, terminal }: Invocation): Ask | undefined {
  return terminal.interactive
    ? createQuestions(async (question) => (await import('./prompts.ts')).prompt(host, question))
    : undefined;
}

export function noConsent(): Failure {
  return usageFailure(
    'This needs your consent, which cannot be asked for in a pipe, in CI or with --json.',
    'Nothing was changed. Pass --yes to agree, or --dry-run to preview.',
    'needs-consent',
  );
}
