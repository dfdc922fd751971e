// The supervisor's panel: a <chat-rounds> element with a read-only token, and buttons that reassign the
// consultation that is selected in it.

import { createButton, h, setText } from '../element/view/dom.js';
import { assignConsultation, DOCTORS, getDisplayName, openConsultation, QUEUE } from './clinic.js';
import { addDetailListener, createChatElement } from './chat.js';
import { showLoginForm } from './login-form.js';
import { fetchDemoToken, getPastedToken } from './tokens.js';

/** @param {HTMLElement} panel */
export function renderSupervisor(panel) {
  const pastedToken = getPastedToken('supervisor');
  const errorBanner = h('p.error-banner', { role: 'alert' });
  const showResult = (/** @type {Promise<unknown>} */ request) =>
    request.then(() => setText(errorBanner, ''), (error) => setText(errorBanner, error.message));

  const chat = createChatElement(() => pastedToken ?? fetchDemoToken('supervisor', { read: true }));
  const createAssignButton = (/** @type {string} */ label, /** @type {import('./clinic.js').Assignee} */ assignee) =>
    createButton('', label, () => {
      if (chat.selectedConversation) showResult(assignConsultation(chat.selectedConversation, assignee));
    });
  const assignButtons = h('div.actions', { hidden: '' },
    ...DOCTORS.map((responder) => createAssignButton(`Give to ${getDisplayName(responder)}`, { responder })),
    createAssignButton('Back to the queue', { queue: QUEUE }));
  addDetailListener(chat, 'chat-select', ({ conversation }) => {
    assignButtons.hidden = conversation === null || Boolean(pastedToken);
  });
  addDetailListener(chat, 'chat-error', ({ error }) =>
    showLoginForm(panel, 'supervisor', error, () => renderSupervisor(panel)));

  const enqueueButton = createButton('open primary', 'Add a patient to the queue',
    () => showResult(openConsultation({ queue: QUEUE })));
  enqueueButton.slot = 'list-header';
  if (!pastedToken) chat.append(enqueueButton);
  panel.replaceChildren(h('header.panel-header', {}, h('h2', {}, 'Supervisor'), assignButtons), errorBanner, chat);
}
