/** Gives the answer that a user gives when a client first asks whether to trust the project and its servers. */
export async function trustProject(box, id) {
  await answers[id]?.(box);
}

const update = (box, file, change) => {
  const value = box.exists(file) ? box.json(file) : {};
  change(value);
  box.write(file, value);
};

const answers = {
  'claude-code'(box) {
    update(box, '.claude.json', (config) => {
      config.projects ??= {};
      config.projects[box.project] = { ...config.projects[box.project], hasTrustDialogAccepted: true };
    });
    update(box, 'project/.claude/settings.local.json', (settings) => {
      settings.enableAllProjectMcpServers = true;
    });
  },
  codex(box) {
    const file = '.codex/config.toml';
    box.write(
      file,
      `${box.exists(file) ? box.read(file) : ''}\n[projects."${box.project}"]\ntrust_level = "trusted"\n`,
    );
  },
  gemini: (box) => box.write('.gemini/trustedFolders.json', { [box.project]: 'TRUST_FOLDER' }),
  qwen: (box) => box.exists('project/.qwen/settings.json') && box.client('qwen', ['mcp', 'approve', '--all']),
  copilot: (box) => box.write('.copilot/config.json', { trustedFolders: [box.project] }),
};
