// The demo page's entry point. It renders the panel for the role in the URL path, or both participants for `/`.

import '../element.js';
import { h } from '../element/view/dom.js';
import { getDisplayName } from './clinic.js';
import { renderParticipant } from './participant.js';
import { renderSupervisor } from './supervisor.js';

const pathRole = ['patient', 'doctor', 'supervisor'].find((role) => location.pathname === `/${role}`);

if (pathRole) document.title = `${getDisplayName(pathRole)} · chat-rounds`;
document.querySelector(`nav a[href="/${pathRole ?? ''}"]`)?.setAttribute('aria-current', 'page');
for (const role of pathRole ? [pathRole] : ['patient', 'doctor']) {
  const panel = h('section.panel', { 'data-role': role, 'aria-label': getDisplayName(role) });
  document.querySelector('.panels')?.append(panel);
  if (role === 'supervisor') renderSupervisor(panel);
  else renderParticipant(panel, role, Boolean(pathRole));
}
