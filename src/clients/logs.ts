import type { JsonMap } from '../formats/value.ts';
import { isMap } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { PathContext } from './paths.ts';

// Where clients log what went wrong with a server.

export interface LogLine {
  /** As ISO 8601, if the line has one. */
  time?: string;
  text: string;
}

export interface Logs {
  /** The log files that may mention a server of this name. */
  files: (at: PathContext, name: string) => string[];
  /** What one line of such a file says about that server's errors, if anything. */
  read: (line: string, name: string) => LogLine | undefined;
}

/** The files in a folder, or in folders below it: one pattern for each level. */
function filesBelow(at: PathContext, folder: string, ...levels: RegExp[]): string[] {
  return levels.reduce(
    (found, level) =>
      found.flatMap((each) => at.namesIn(each).flatMap((name) => (level.test(name) ? [at.join(each, name)] : []))),
    [folder],
  );
}

function parseLine(text: string): JsonMap {
  const value = attempt(() => JSON.parse(text));
  return isMap(value) ? value : {};
}

function withTime(line: string): LogLine {
  const [, time, text = line] = /^(\d{4}-\d\d-\d\d[T ][\d:.]+Z?) +(.*)/s.exec(line) ?? [];
  return { time, text };
}

export const claudeCodeLogs: Logs = {
  files(at, name) {
    const caches: Partial<Record<NodeJS.Platform, string>> = {
      darwin: at.home('Library/Caches/claude-cli-nodejs'),
      win32: at.localApp('claude-cli-nodejs/Cache'),
    };
    const projects = filesBelow(
      at,
      caches[at.platform] ?? at.moved('XDG_CACHE_HOME', '.cache', 'claude-cli-nodejs'),
      /./,
    );
    return projects.flatMap((project) =>
      filesBelow(at, at.join(project, `mcp-logs-${name.replaceAll(/[^A-Za-z\d]/g, '-')}`), /\.jsonl$/),
    );
  },
  read(line) {
    const { error, timestamp } = parseLine(line);
    return typeof error === 'string' ? { time: String(timestamp), text: error } : undefined;
  },
};

export const copilotLogs: Logs = {
  files: (at) => filesBelow(at, at.moved('COPILOT_HOME', '.copilot', 'logs'), /^process-.*\.log$/),
  read(line, name) {
    const { server_name, raw_error, stderr_detail } = /\[(?:WARNING|ERROR)\]/.test(line)
      ? parseLine(line.slice(line.indexOf('{')))
      : ({} as JsonMap);
    const text = [raw_error, stderr_detail].filter((each) => typeof each === 'string').join('\n');
    return server_name === name && text ? { time: withTime(line).time, text } : undefined;
  },
};

export const opencodeLogs: Logs = {
  files: (at) => filesBelow(at, at.moved('XDG_DATA_HOME', '.local/share', 'opencode/log'), /\.log$/),
  read(line, name) {
    const [, time, text] = /^timestamp=(\S+) level=(?:WARN|ERROR) .*?message="([^"]*)"/.exec(line) ?? [];
    const isAbout = [name, JSON.stringify(name)].some((key) => `${line} `.includes(` key=${key} `));
    return text && isAbout ? { time, text } : undefined;
  },
};

/** Based on third-party reports. A line with no time is the server's output; an info line is protocol traffic. */
export const claudeDesktopLogs: Logs = {
  files(at, name) {
    const folder = at.platform === 'darwin' ? at.home('Library/Logs/Claude') : at.app('Claude/logs');
    return at.namesIn(folder).flatMap((file) => (file === `mcp-server-${name}.log` ? [at.join(folder, file)] : []));
  },
  read: (line) => (/^\S+ \[.*?\] \[(?:info|debug)\]/.test(line) || line.trim() === '' ? undefined : withTime(line)),
};

/** Based on third-party reports. Each server has a log file, named after its scope and its name. */
export const cursorLogs: Logs = {
  files: (at, name) =>
    filesBelow(at, at.app('Cursor/logs'), /^\d/, /^window/, /^exthost$/, /^anysphere\.cursor-mcp$/, /\.log$/).filter(
      (file) => [`MCP user-${name}.log`, `MCP ${name}.log`].some((each) => file.endsWith(each)),
    ),
  read: (line) => (/ \[(?:error|warning)\] /.test(line) ? withTime(line) : undefined),
};
