// Downloads a conversation's transcript. It is saved rather than opened, because a `blob:` document would inherit
// the host page's CSP, which can block its inline styles.

import { h } from './dom.js';

/** Some browsers read the URL asynchronously after the click. */
const OBJECT_URL_TTL_MS = 60_000;

/** @param {import('./chat-view.js').ViewContext} context @param {import('../../chat-rounds.js').State} state */
export async function downloadTranscript({ session, profiles, locale }, state) {
  const timeline = session.store.getTimeline(state);
  // Former responders and the authors of notices appear only in the events.
  await timeline.loadBackTo(1);
  const authors = timeline.getEvents().map((event) => ('author' in event && event.author) || event.from);
  const users = [...new Set([state.asker, state.responder, ...authors])].flatMap((user) => user ?? []);
  const entries = await Promise.all(users.map(async (user) => [user, (await profiles.load(user)).name]));
  const html = await session.backgroundClient.transcript(state.id, {
    language: /^(zh|yue)\b/.test(locale.tag) ? 'zh' : 'en',
    time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    names: Object.fromEntries(entries.filter(([user, name]) => user !== name)),
  });
  const href = URL.createObjectURL(new Blob([html], { type: 'text/html' }));
  h('a', { href, download: `transcript-${state.id}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_TTL_MS);
}
