// The example app's page. docs/tutorial.md explains it.

// The harness serves the package. A real app installs it, and imports 'chat-rounds' and 'chat-rounds/element'.
const { apiUrl } = await (await fetch('/config')).json();
const { ChatError, newId } = await import(`${apiUrl}/chat-rounds.js`);
await import(`${apiUrl}/element.js`);

/** @param {string} path @param {object} [body] */
async function callBackend(path, body) {
  const response = await fetch(path + location.search, body && { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw await ChatError.from(response);
  return response.json();
}

/** @param {Error} error */
function showError(error) {
  document.querySelector('#error').textContent = error.message;
}

const chat = document.querySelector('chat-rounds');
chat.url = apiUrl;
chat.token = () => callBackend('/token');
chat.words = { topUp: 'Buy 2 rounds ($10)' };

chat.addEventListener('chat-top-up', ({ detail }) => callBackend('/top-ups', detail).catch(showError));

// The id changes only after a success, so a repeated click or a retry buys one consultation.
let orderId = newId();
async function buyConsultation() {
  const { id } = await callBackend('/orders', { orderId });
  orderId = newId();
  await chat.select(id);
}

const buyButton = document.querySelector('#buy');
buyButton.hidden = new URLSearchParams(location.search).get('user') === 'doctor';
buyButton.addEventListener('click', () => buyConsultation().catch(showError));

async function renderPayments() {
  const payments = await callBackend('/payments');
  document.querySelector('#payments').replaceChildren(...payments.map(({ dollars, status }) =>
    Object.assign(document.createElement('li'), { textContent: `$${dollars} ${status}` })));
}

setInterval(() => renderPayments().catch(showError), 1000);
