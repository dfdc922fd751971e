// The patient's or the doctor's panel: a <chat-rounds> element, configured through its public interface.

import { decodeClaims } from '../client/tokens.js';
import { createButton, h, setText } from '../element/view/dom.js';
import { addDetailListener, createChatElement } from './chat.js';
import { getDisplayName, grantRounds, openConsultation, QUEUE } from './clinic.js';
import { showLoginForm } from './login-form.js';
import { fetchDemoToken, getPastedToken } from './tokens.js';

/** @type {Record<string, string>} */
const CONNECTION_LABELS = { connected: 'Connected', reconnecting: 'Reconnecting…', limited: 'Rate limited, waiting…' };

/** @param {HTMLElement} panel @param {string} role @param {boolean} isOnlyPanel */
export function renderParticipant(panel, role, isOnlyPanel) {
  const pastedToken = getPastedToken(role);
  const requestedUser = new URLSearchParams(location.search).get('as') ?? role;
  const user = pastedToken ? String(decodeClaims(pastedToken).sub) : requestedUser;
  const connectionStatus = h('span.connection', { role: 'status' }, 'Connecting…');
  const errorBanner = h('p.error-banner', { role: 'alert' });
  const showError = (/** @type {Error} */ error) => setText(errorBanner, error.message);

  const queues = role === 'doctor' ? [QUEUE] : [];
  const chat = createChatElement(() => pastedToken ?? fetchDemoToken(user, { queues }));
  chat.direct = role === 'patient' ? 'doctor' : 'patient';
  // With both panels visible, only the focused one marks messages as read.
  chat.readOnFocus = !isOnlyPanel;
  chat.topUp = !pastedToken;
  chat.words = { conversations: `${getDisplayName(role)}’s conversations`, topUp: 'Add 2 rounds' };
  addDetailListener(chat, 'chat-top-up', (detail) => grantRounds(detail).catch(showError));
  addDetailListener(chat, 'chat-error', ({ error }) =>
    showLoginForm(panel, role, error, () => renderParticipant(panel, role, isOnlyPanel)));
  addDetailListener(chat, 'chat-connection', ({ connection }) => {
    connectionStatus.dataset.state = connection;
    setText(connectionStatus, CONNECTION_LABELS[connection]);
  });
  if (!pastedToken) chat.append(createOpenButton(chat, role === 'doctor' ? user : 'doctor', showError));

  const header = h('header.panel-header', {}, h('h2', {}, getDisplayName(user)), connectionStatus);
  panel.replaceChildren(header, errorBanner, chat);
}

/**
 * Creates the button that opens a consultation and selects it in every panel.
 * @param {import('../element.js').ChatRoundsElement} chat
 * @param {string} responder
 * @param {(error: Error) => void} showError
 */
function createOpenButton(chat, responder, showError) {
  let isOpening = false;
  const openAndSelect = async () => {
    const id = await openConsultation({ responder });
    const elements = /** @type {NodeListOf<typeof chat>} */ (document.querySelectorAll('chat-rounds'));
    await Promise.all([...elements].map((element) => element.select(id)));
    chat.focus();
  };
  const button = createButton('open primary', 'New consultation', () => {
    if (isOpening) return;
    isOpening = true;
    openAndSelect().catch(showError).finally(() => (isOpening = false));
  });
  button.slot = 'list-header';
  return button;
}
