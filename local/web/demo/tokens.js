// The demo page's tokens. A real app requests them from its own backend.

import { ChatError } from '../chat-rounds.js';

/** Moves the demo key from the URL fragment to `localStorage`. Returns false if the URL has no key. */
function storeKeyFromUrl() {
  const key = new URLSearchParams(location.hash.slice(1)).get('key');
  if (!key) return false;
  localStorage.setItem('key', key);
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}

storeKeyFromUrl();
// Opening the link in a tab that already displays the page changes only the fragment, without a reload.
addEventListener('hashchange', () => storeKeyFromUrl() && location.reload());

/**
 * Requests a token from the harness, authenticated by the demo key.
 * @param {string} user
 * @param {{ admin?: boolean, read?: boolean, queues?: string[] }} permissions
 * @returns {Promise<string>}
 */
export async function fetchDemoToken(user, permissions) {
  const headers = { authorization: `Bearer ${localStorage.getItem('key')}` };
  const body = JSON.stringify({ user, ...permissions });
  const response = await fetch('/demo/token', { method: 'POST', headers, body });
  if (!response.ok) throw await ChatError.from(response);
  return (await response.json()).token;
}

/** @param {string} role */
export function getPastedToken(role) {
  return sessionStorage.getItem(`token ${role}`);
}

/** @param {string} role @param {string | null} token */
export function setPastedToken(role, token) {
  if (token) sessionStorage.setItem(`token ${role}`, token);
  else sessionStorage.removeItem(`token ${role}`);
}
