// Defines the <chat-rounds> custom element. docs/element.md documents it.
//
// Directories in element/:
//   model/    one user's conversations, synchronized with the server
//   view/     renders the model into the shadow DOM
//   locales/  UI strings, and date and size formatting
//   styles/   CSS

import { ChatRoundsElement } from './element/chat-element.js';

export { ChatRoundsElement };
export { en } from './element/locales/en.js';
export { zh } from './element/locales/zh.js';
export { zhHant } from './element/locales/zh-hant.js';

/**
 * @typedef {import('./element/locales/en.js').Strings} Words
 * @typedef {import('./element/view/profiles.js').Profile} Person
 */

// There is no registry during server-side rendering.
if (globalThis.customElements && !customElements.get('chat-rounds')) {
  customElements.define('chat-rounds', ChatRoundsElement);
}
