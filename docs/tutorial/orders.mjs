// Sells consultations and top-ups. Only this backend has an admin token.

import { ChatClient, ChatError } from '../../local/web/chat-rounds.js';
import { chargePayment, refundPayment } from './payments.mjs';
import { signToken } from './tokens.mjs';

const admin = new ChatClient({
  url: process.env.API_URL,
  token: () => signToken({ sub: 'backend', scope: 'chat-rounds/admin' }),
  giveUpAfterMs: 30_000,
});

/** @param {string} user @param {{ orderId: string }} order */
export function buyConsultation(user, { orderId }) {
  const conversation = `order-${orderId}`;
  const terms = { asker: user, responder: 'doctor', rounds: 1, answer_within_seconds: 300 };
  return sell(`${user} ${conversation}`, { user, conversation, dollars: 20 }, () => admin.open(conversation, terms));
}

/** @param {string} user @param {{ conversation: string, rounds: number }} detail */
export async function buyTopUp(user, { conversation, rounds }) {
  const { asker } = await admin.state(conversation);
  if (asker !== user) throw new ChatError(403, { detail: 'Only the asker can buy a top-up.' });
  // The id includes the budget that the patient saw, so a double click is one payment and one grant.
  const id = `${conversation} top-up from ${rounds}`;
  return sell(id, { user, conversation, dollars: 10 }, () => admin.grant(conversation, { id, rounds: 2 }));
}

/**
 * Charges, then delivers. A 4xx means that nothing was delivered, so it refunds. After any other error the
 * result is unknown, and the caller can safely repeat the purchase.
 * @param {string} paymentId
 * @param {Parameters<typeof chargePayment>[1]} payment
 * @param {() => Promise<object>} deliver
 */
async function sell(paymentId, payment, deliver) {
  chargePayment(paymentId, payment);
  try {
    return await deliver();
  } catch (error) {
    if (error instanceof ChatError && error.status < 500) refundPayment(paymentId);
    throw error;
  }
}
