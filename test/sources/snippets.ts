// One server, `notes`, in each spelling that READMEs use.
const entry = { command: 'npx', args: ['-y', 'notes-mcp', 'two words'], env: { MODE: 'fast' } };
const json = JSON.stringify;
const named = json({ name: 'notes', ...entry });

export const notes = entry;

/** Each with what the run calls it. */
export const spellings = {
  'an mcpServers block': [json({ mcpServers: { notes: entry } }, null, 2), /mcpServers/],
  'a block without its braces': [`"mcpServers": ${json({ notes: entry })},`, /mcpServers/],
  'a named entry': [`"notes": ${json(entry)}`, /map of servers/],
  'a block with omitted entries and comments': [
    `{\n  ...\n  "mcpServers": {\n    // yours\n    ...,\n    "notes": ${json(entry)},\n    ...\n  }\n}`,
    /mcpServers/,
  ],
  'a fence below some prose': [
    `Add this:\n\n\`\`\`json\n${json({ mcpServers: { notes: entry } })}\n\`\`\`\n`,
    /mcpServers/,
  ],
  "VS Code's file": [json({ servers: { notes: { type: 'stdio', ...entry } } }), /VS Code/],
  "VS Code's settings": [json({ mcp: { servers: { notes: entry } } }), /VS Code/],
  "Zed's block": [json({ context_servers: { notes: { source: 'custom', ...entry } } }), /Zed/],
  "Zed's older block": [
    json({ context_servers: { notes: { command: { path: 'npx', args: entry.args, env: entry.env } } } }),
    /Zed/,
  ],
  "opencode's block": [
    json({ mcp: { notes: { type: 'local', command: ['npx', ...entry.args], environment: entry.env, enabled: true } } }),
    /opencode/,
  ],
  "Copilot's block": [json({ mcpServers: { notes: { type: 'local', ...entry, tools: ['*'] } } }), /./],
  "Codex's TOML": [
    '[mcp_servers.notes]\ncommand = "npx"\nargs = ["-y", "notes-mcp", "two words"]\n\n[mcp_servers.notes.env]\nMODE = "fast"\n',
    /Codex/,
  ],
  "Goose's YAML": [
    'extensions:\n  notes:\n    type: stdio\n    cmd: npx\n    args: [-y, notes-mcp, two words]\n    envs:\n      MODE: fast\n',
    /Goose/,
  ],
  "Continue's YAML": [
    'mcpServers:\n  - name: notes\n    command: npx\n    args: [-y, notes-mcp, two words]\n    env:\n      MODE: fast\n',
    /Continue/,
  ],
  "Claude Code's line": [`claude mcp add notes -e MODE=fast -- npx -y notes-mcp 'two words'`, /claude mcp add/],
  'a line after a prompt, continued, with a comment': [
    '# Install it\n$ claude mcp add --transport stdio notes \\\n    --env MODE=fast \\\n    -- npx -y notes-mcp two\\ words # done\n',
    /claude mcp add/,
  ],
  'add-json': [`claude mcp add-json notes '${json(entry)}'`, /add-json/],
  "Codex's line": ['codex mcp add notes --env MODE=fast -- npx -y notes-mcp "two words"', /codex mcp add/],
  "Gemini's line": ['gemini mcp add -e MODE=fast notes npx -y notes-mcp "two words"', /gemini mcp add/],
  "Copilot's line": ['copilot mcp add notes --env MODE=fast -- npx -y notes-mcp "two words"', /copilot mcp add/],
  "VS Code's line": [`code --add-mcp '${named}'`, /--add-mcp/],
  "Cursor's link": [
    `cursor://anysphere.cursor-deeplink/mcp/install?name=notes&config=${Buffer.from(json(entry)).toString('base64')}`,
    /Cursor/,
  ],
  "VS Code's link": [`vscode:mcp/install?${encodeURIComponent(named)}`, /VS Code/],
  "VS Code's badge": [
    `[![Install](https://img.example/b.svg)](https://insiders.vscode.dev/redirect/mcp/install?name=notes&config=${encodeURIComponent(json(entry))})`,
    /VS Code/,
  ],
};
