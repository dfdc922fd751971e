// An in-memory mock of a payment provider. As with a real one, each operation is idempotent.

/** @type {Map<string, { user: string, conversation: string, dollars: number, status: 'paid' | 'refunded' }>} */
const payments = new Map();

/** @param {string} paymentId @param {{ user: string, conversation: string, dollars: number }} payment */
export function chargePayment(paymentId, payment) {
  if (!payments.has(paymentId)) payments.set(paymentId, { ...payment, status: 'paid' });
}

/** @param {string} paymentId */
export function refundPayment(paymentId) {
  if (payments.has(paymentId)) payments.get(paymentId).status = 'refunded';
}

/** @param {string} conversation */
export function refundConversation(conversation) {
  for (const [paymentId, payment] of payments) if (payment.conversation === conversation) refundPayment(paymentId);
}

/** @param {string} user */
export function listPayments(user) {
  return [...payments.values()].filter((payment) => payment.user === user);
}
