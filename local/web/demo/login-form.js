// A form for pasting a token. It is shown when `POST /demo/token` is unavailable or a token is rejected.

import { decodeClaims } from '../client/tokens.js';
import { h, setText } from '../element/view/dom.js';
import { setPastedToken } from './tokens.js';

/**
 * @param {HTMLElement} panel
 * @param {string} role
 * @param {import('../chat-rounds.js').ChatError} error The error that ended the previous session.
 * @param {() => void} onLogin
 */
export function showLoginForm(panel, role, error, onLogin) {
  setPastedToken(role, null);
  const input = h('input.token', {
    'aria-label': 'Token', placeholder: 'Token', autocomplete: 'off', spellcheck: 'false', required: '',
  });
  const errorBanner = h('p.error-banner', { role: 'alert' });
  const command = `chat-rounds token ${role} ${role === 'supervisor' ? '--read' : '--direct'}`;
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const token = input.value.trim();
    if (!decodeClaims(token).sub) return setText(errorBanner, 'That is not a token.');
    setPastedToken(role, token);
    onLogin();
  };
  panel.replaceChildren(h('form.login-form', { onsubmit },
    h('h2', {}, `Sign in as the ${role}`),
    h('p.reason', { role: 'alert' }, formatError(error)),
    h('p', {}, 'Paste a token from your login service, or from ', h('code', {}, command)),
    input,
    errorBanner,
    h('button.primary', {}, 'Sign in')));
}

/** @param {import('../chat-rounds.js').ChatError} error */
function formatError({ status, code, message }) {
  if (code === 'login_replaced') return 'You have signed in somewhere else. Reload to sign in here again.';
  if (status === 401) return `The token was rejected: ${message}`;
  if (status === 404) return 'This server issues demo tokens only on loopback, and only with a generated secret.';
  return message;
}
