// Receives webhooks, which are signed as the Standard Webhooks specification defines.

import { createHmac, timingSafeEqual } from 'node:crypto';

import { ChatError } from '../../local/web/chat-rounds.js';
import { refundConversation } from './payments.mjs';

const MAX_AGE_SECONDS = 300;

/** @param {import('node:http').IncomingHttpHeaders} headers @param {string} body */
export function handleWebhook(headers, body) {
  if (!hasValidSignature(headers, body)) throw new ChatError(401, { detail: 'Invalid webhook signature.' });
  const { type, data } = JSON.parse(body);
  if (type === 'conversation.closed' && !data.event.answered) refundConversation(data.event.conversation);
}

/** @param {import('node:http').IncomingHttpHeaders} headers @param {string} body */
function hasValidSignature(headers, body) {
  const { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signatures = '' } = headers;
  const key = Buffer.from(process.env.WEBHOOK_SECRET.replace('whsec_', ''), 'base64');
  const expected = Buffer.from(`v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`);
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_AGE_SECONDS;
  return isRecent && signatures.split(' ').map((signature) => Buffer.from(signature))
    .some((signature) => signature.length === expected.length && timingSafeEqual(signature, expected));
}
