// One constructed style sheet, shared by all instances. It needs no request, and a strict CSP allows it.

import { baseCss } from './base.js';
import { composerCss } from './composer.js';
import { conversationHeaderCss } from './conversation-header.js';
import { conversationListCss } from './conversation-list.js';
import { dialogsCss } from './dialogs.js';
import { messageListCss } from './message-list.js';

/** @type {CSSStyleSheet | undefined} Created on first use, so that a server can import this module. */
let styleSheet;

export function getStyleSheet() {
  if (!styleSheet) {
    const sections = [baseCss, conversationListCss, conversationHeaderCss, messageListCss, composerCss, dialogsCss];
    styleSheet = new CSSStyleSheet();
    styleSheet.replaceSync(sections.join(''));
  }
  return styleSheet;
}
