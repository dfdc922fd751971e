// The content of a message or a notice: its files, then the result of `renderMessage` or otherwise its text.

import { createAttachment } from './attachment.js';
import { h } from './dom.js';
import { linkifyText } from './links.js';

/**
 * @typedef {import('./chat-view.js').ViewContext} ViewContext
 * @typedef {import('../chat-element.js').ContentEvent} ContentEvent
 */

let slotCount = 0;

/**
 * @param {ViewContext} context
 * @param {ContentEvent} event
 * @returns {{ nodes: Node[], dispose?: () => void }}
 */
export function createMessageContent(context, event) {
  const { host, strings, formatter } = context;
  if (event.retracted) return { nodes: [h('p.retracted', {}, strings.retracted)] };
  const files = 'files' in event ? event.files.map((file) => createAttachment(context, event.conversation, file)) : [];
  const customElement = callCustomRenderer(context, event);
  if (customElement) {
    // It is slotted from the light DOM, so that the app's styles apply to it.
    customElement.slot = `message-${++slotCount}`;
    host.append(customElement);
    return { nodes: [...files, h('slot', { name: customElement.slot })], dispose: () => customElement.remove() };
  }
  if (files.length > 0 && !event.body) return { nodes: files };
  const text = formatter.formatContent(event);
  return { nodes: [...files, h('p.body', { part: 'bubble' }, ...linkifyText(text))] };
}

/**
 * Reports an exception from `renderMessage` and returns undefined, so that the other messages still render.
 * @param {ViewContext} context
 * @param {ContentEvent} event
 */
function callCustomRenderer({ host }, event) {
  try {
    const element = host.renderMessage?.(event);
    if (element && !(element instanceof Element)) throw new TypeError('`renderMessage` must return an Element.');
    return element;
  } catch (error) {
    reportError(error);
    return undefined;
  }
}
