// The host app. As a classic script, it sets the element's properties before the element is defined.

const chat = document.querySelector('chat-rounds');
const { token, ...attributes } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

for (const [name, value] of Object.entries(attributes)) chat.setAttribute(name, value);
chat.token = async () => token;
chat.people = async (user) => (user === 'doctor' ? { name: 'Dr Lin', avatar: '/chat-rounds/icon.svg' } : undefined);
chat.renderMessage = ({ type, data }) => {
  if (type !== 'prescription') return undefined;
  return Object.assign(document.createElement('div'), { className: type, textContent: `Rx ${data.drug}` });
};

window.receivedEvents = [];
for (const type of ['chat-top-up', 'chat-unread']) {
  document.addEventListener(type, ({ detail }) => window.receivedEvents.push([type, detail]));
}
window.errors = [];
window.addEventListener('error', ({ message }) => window.errors.push(message));
window.addEventListener('unhandledrejection', ({ reason }) => window.errors.push(String(reason)));
document.addEventListener('securitypolicyviolation', (event) => window.errors.push(event.violatedDirective));
