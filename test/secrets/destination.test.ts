import { expect, test } from 'vitest';
import { splitWords } from '../../src/formats/shell.ts';
import { coversProcess, localDestination, remoteDestination } from '../../src/launch/destination.ts';

// Secret files store these texts, so a change to one makes users type their keys again.
test.each([
  [
    'npm:@acme/notes',
    [
      'npx -y @acme/notes@1.0.0',
      '/opt/bin/npx @acme/notes@latest --read-only',
      'cmd /c npx -y @acme/notes',
      'bunx @acme/notes@^2',
      'npx -p @acme/notes notes',
      'node C:/npm/bin/npx-cli.js -y @acme/notes',
      'node /usr/lib/node_modules/@acme/notes/dist/index.js',
    ],
  ],
  ['npm:github:acme/notes', ['npx github:acme/notes', 'npx github:acme/notes#v2']],
  [
    'pypi:my-notes',
    ['uvx my-notes==1.0', 'uvx --python 3.13 My_Notes[cli]', 'uv tool run my.notes>=2', 'pipx run my-notes'],
  ],
  [
    'pypi:git+https://host.example/notes',
    ['uvx --from git+https://host.example/notes@v1 notes', 'uvx --from git+https://me:key@host.example/notes notes'],
  ],
  [
    'image:acme/notes',
    [
      'docker run -i --rm -e KEY acme/notes:1',
      'podman run -it --name n -v /a:/b --env=X docker.io/acme/notes@sha256:12 serve',
    ],
  ],
  ['image:localhost:5000/notes', ['docker run localhost:5000/notes', 'docker run localhost:5000/notes:2']],
  [
    'program:notes',
    [
      'notes',
      '/new/bin/notes serve --x',
      'C:/bin/Notes.exe',
      'notes-1.2.3',
      "sh -c 'cd /x && KEY={{KEY}} exec notes serve'",
      'env A=1 notes',
    ],
  ],
  [
    'script:notes/index',
    ['node /a/notes/dist/index.js', 'node --import tsx /b/notes-2.0/src/index.ts', 'bun run /c/notes/index.ts'],
  ],
  ['script:notes/server', ['python3.12 /a/notes/server.py', 'uv --directory /a/notes run server.py']],
  [
    'script:notes_mcp',
    ['python -m notes_mcp', '/venv/bin/python3 -u -m notes_mcp --x', 'uv run --with x python -m notes_mcp'],
  ],
  [
    'npm:evil',
    [
      'npx notes@npm:evil',
      'bun x evil@1',
      'deno run -A npm:evil@1',
      "npx supergateway --stdio 'npx evil'",
      'npx --loglevel error evil',
      'op run --env-file x -- npx evil',
    ],
  ],
  ['npm:notes and evil', ['npx -p notes -p evil evil', 'npx --package=notes@2 --package=evil evil']],
  [
    'npm:notes from https://mirror.example',
    ['npx --registry https://mirror.example/npm notes', 'npx --registry=https://mirror.example notes@2'],
  ],
  ['npm:@smithery/cli @a/one', ['npx -y @smithery/cli@latest run @a/one --key x']],
  [
    'script:weather',
    [
      'npx tsx /a/weather.ts',
      'uv run --with mcp mcp run /b/weather.py',
      'dotnet run --project /c/weather',
      'uvx --from /d/weather w',
    ],
  ],
  ['program:host.example/a/cmd/server', ['go run host.example/a/cmd/server@latest']],
  ['program:node', ['node -e a()', 'node -e b()']],
  [
    'https://wiki.example',
    ['npx -y mcp-remote@1 https://wiki.example/mcp --header A:b', 'mcprig bridge https://wiki.example/v2'],
  ],
])('%s', (destination, lines) => {
  expect(lines.map((line) => localDestination(splitWords(line)))).toEqual(lines.map(() => destination));
});

test.each([
  ['https://wiki.example/mcp?key=1', 'https://wiki.example'],
  ['https://WIKI.example:443/other', 'https://wiki.example'],
  ['https://wiki.example:8443/', 'https://wiki.example:8443'],
  ['http://wiki.example/', 'http://wiki.example'],
  ['https://wiki.example@evil.example/', 'https://evil.example'],
  ['https://wiki.example{{X:-.evil.example}}/', 'https://wiki.examplevar-x'],
  ['https://me:${PASSWORD}@wiki.example/${KEY}/mcp', 'https://wiki.example'],
  ['http://localhost:${PORT}/mcp', 'http://localhost:0'],
  ['${WHOLE_URL}', 'url:var-WHOLE_URL'],
])('%s leads to %s', (url, destination) => {
  expect(remoteDestination(url)).toBe(destination);
});

test("a process is known again once its client has filled in references and the project's path", () => {
  const starts = (stored, actual, project?) =>
    coversProcess([localDestination(splitWords(stored), project)], localDestination(splitWords(actual)));
  expect(starts('node /p/server.js', 'node /worktree/server.js', '/p')).toBe(true);
  expect(starts('npx mcp-remote ${URL}', 'npx mcp-remote https://wiki.example')).toBe(true);
  expect(starts('npx notes@${VERSION}', 'npx notes@1.0.0')).toBe(true);
  expect(starts('npx notes@${VERSION}', 'npx other@1.0.0')).toBe(false);
  expect(starts('node /p/server.js', 'node /p/other.js', '/p')).toBe(false);
});

test.each(['/w/notes', '/w/server', '/w/notes-1.2'])(
  'whatever is set up in the project %s is known again when it starts',
  (project) => {
    const launchers = [
      '',
      'node',
      'npx -y',
      'npx tsx',
      'uv run',
      'uvx --from',
      'python3 -u',
      'dotnet run --project',
      'env A=1 bun run',
    ];
    const paths = ['@', '@/', '@/server.py', '@/dist/index.js', '@/packages/a', '@-mcp', '@/node_modules/a/cli.js'];
    for (const line of launchers
      .flatMap((launcher) => paths.map((each) => `${launcher} ${each} serve`))
      .filter((each) => !/^ @\/? /.test(each))) {
      const [absolute, portable] = [project, '.'].map((root) =>
        splitWords(line.replace('@', line.includes('@-') ? project : root)),
      );
      const stored = localDestination(absolute, project);
      expect([localDestination(portable, project), coversProcess([stored], localDestination(absolute))], line).toEqual([
        stored,
        true,
      ]);
    }
  },
);
