import { quietCodex } from './codex.ts';
import { mockModel } from './model.ts';

const prompt = 'Say hello.';
const placeholderKey = 'not-a-key';

/**
 * Runs one whole non-interactive session of a real client against the mock model. With `call`
 * ({ server, tool, input }) the model asks for that tool. Nobody is there to approve it, so it runs only if it was
 * approved before, or in opencode and Cline, which approve every tool by default.
 */
export async function session(box, id, { call, cwd, env, flags = [] } = {}) {
  const { address, start } = drivers[id];
  const model = await mockModel(call && { input: call.input ?? {}, ...address(call) });
  const launch = await start(model.url, box);
  const { code, output } = await box.client(id, [...launch.args, ...flags], { cwd, env: { ...launch.env, ...env } });
  if (code !== 0 || model.requests.length === 0) throw new Error(`${id} did not finish its session:\n${output}`);
  return { request: model.requests[0], context: JSON.stringify(model.requests[0]), result: model.result(), output };
}

/** For each client: how its model names an MCP tool, and how to point it at another model. */
const drivers = {
  'claude-code': {
    address: ({ server, tool }) => ({ name: `mcp__${server}__${tool}` }),
    start: (url) => ({
      args: ['--permission-mode', 'default', '-p', prompt],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: placeholderKey, ENABLE_TOOL_SEARCH: 'false' },
    }),
  },
  codex: {
    address: ({ server, tool }) => ({ namespace: `mcp__${server}`, name: tool }),
    start(url) {
      const settings = ['model=mock', 'model_provider=mock', `model_providers.mock={name="mock",base_url="${url}"}`];
      return { args: ['exec', ...quietCodex, ...settings.flatMap((setting) => ['-c', setting]), prompt] };
    },
  },
  gemini: {
    address: ({ server, tool }) => ({ name: `mcp_${server}_${tool}` }),
    start(url, box) {
      // The kind of login can be chosen only in the settings.
      const file = '.gemini/settings.json';
      const security = { auth: { selectedType: 'gemini-api-key' } };
      box.write(file, { ...(box.exists(file) && box.json(file)), security });
      return {
        args: ['-m', 'mock', '-p', prompt],
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: placeholderKey },
      };
    },
  },
  opencode: {
    address: ({ server, tool }) => ({ name: `${server}_${tool}` }),
    start(url) {
      const mock = { npm: '@ai-sdk/openai-compatible', options: { baseURL: url }, models: { mock: {} } };
      return {
        args: ['run', '-m', 'mock/mock', prompt],
        env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { mock } }) },
      };
    },
  },
  qwen: {
    // Qwen reaches MCP tools through one bridge tool.
    address: ({ server, tool, input = {} }) => ({
      name: 'tool_call',
      input: { name: `mcp__${server}__${tool}`, arguments: input },
    }),
    start: (url) => ({
      args: ['--auth-type', 'openai', '--approval-mode', 'default', '-p', prompt],
      env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: placeholderKey, OPENAI_MODEL: 'mock' },
    }),
  },
  copilot: {
    address: ({ server, tool }) => ({ name: `${server}-${tool}` }),
    start: (url) => ({ args: ['-p', prompt], env: { COPILOT_PROVIDER_BASE_URL: url, COPILOT_MODEL: 'mock' } }),
  },
  cline: {
    address: ({ server, tool }) => ({ name: `${server}__${tool}` }),
    async start(url, box) {
      await box.client('cline', ['auth', '-p', 'openai-compatible', '-k', placeholderKey, '-m', 'mock', '-b', url]);
      return { args: ['--act', '--auto-approve', 'true', prompt] };
    },
  },
};
