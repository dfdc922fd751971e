// The package that `npm pack` builds, installed in a temporary app.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';

import { signAdminToken, signToken, startServer } from './support.mjs';

const appDirectory = mkdtempSync(join(tmpdir(), 'chat-rounds-'));
const readRepositoryFile = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const runCommand = (command, args, env) =>
  promisify(execFile)(command, args, { cwd: appDirectory, env: { ...process.env, ...env }, timeout: 180_000 });

before(async () => {
  cpSync(new URL('../../local/web', import.meta.url), join(appDirectory, 'source'), { recursive: true });
  writeFileSync(join(appDirectory, 'package.json'), '{"type": "module"}');
  await runCommand('npm', ['pack', '--offline', './source']);
  const tarball = readdirSync(appDirectory).find((name) => name.endsWith('.tgz'));
  await runCommand('npm', ['install', '--offline', '--no-audit', `./${tarball}`]);
  rmSync(join(appDirectory, 'source'), { recursive: true });
});
after(() => rmSync(appDirectory, { recursive: true }));

test('the package contains the client and the element, but not the demo page', () => {
  const files = readdirSync(join(appDirectory, 'node_modules/chat-rounds')).sort();
  assert.deepEqual(files, ['chat-rounds.js', 'client', 'element', 'element.js', 'package.json', 'types']);
});

test('the type declarations accept valid code and reject invalid code', async () => {
  writeFileSync(join(appDirectory, 'app.ts'), `
    import { ChatClient, type ChatEvent } from 'chat-rounds';
    import { ChatRoundsElement, zh } from 'chat-rounds/element';

    const client = new ChatClient({ url: 'https://chat.example.com', token: async () => 'token' });
    const getFileNames = (event: ChatEvent) => (event.kind === 'message' ? event.files.map((file) => file.name) : []);
    for await (const page of client.inbox()) page.events.map(getFileNames);
    // @ts-expect-error
    await client.retract('c1', 'last');

    const chat = new ChatRoundsElement();
    chat.words = { ...zh, typing: (name) => name.toUpperCase() };
    chat.people = async (user) => ({ name: user });
    // @ts-expect-error
    chat.words = { snd: 'Send' };
  `);
  const options = '--noEmit --strict --target es2022 --module node16 --moduleResolution node16'.split(' ');
  await runCommand('tsc', [...options, 'app.ts']).catch(({ stdout }) => assert.fail(stdout));
});

test('the example in docs/client.md runs as written', async (t) => {
  const server = await startServer(t);
  const manual = readRepositoryFile('docs/client.md');
  writeFileSync(join(appDirectory, 'example.mjs'), /```js\n(.*?)```/s.exec(manual)[1]);
  const { stdout } = await runCommand(process.execPath, ['example.mjs'], {
    URL: server.url,
    BACKEND: signAdminToken(),
    PATIENT: signToken('patient'),
    DOCTOR: signToken('doctor'),
  });
  assert.equal(stdout, /```text\n(.*?)```/s.exec(manual)[1]);
});

test('importing the element on a server defines nothing', async () => {
  const script = `
    const { ChatRoundsElement } = await import('chat-rounds/element');
    console.log(typeof ChatRoundsElement, typeof customElements, typeof HTMLElement);`;
  const { stdout } = await runCommand(process.execPath, ['--input-type=module', '--eval', script]);
  assert.equal(stdout, 'function undefined undefined\n');
});
