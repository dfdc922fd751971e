// Creates the demo's <chat-rounds> elements.

import { getDisplayName } from './clinic.js';

/** @param {() => string | Promise<string>} token */
export function createChatElement(token) {
  const chat = /** @type {import('../element.js').ChatRoundsElement} */ (document.createElement('chat-rounds'));
  chat.url = location.origin;
  chat.token = token;
  chat.people = (id) => ({ name: getDisplayName(id) });
  return chat;
}

/** @param {HTMLElement} element @param {string} type @param {(detail: any) => void} listener */
export function addDetailListener(element, type, listener) {
  element.addEventListener(type, (event) => listener(/** @type {CustomEvent} */ (event).detail));
}
