// A user's avatar image, layered over their initial. The initial is visible if the image fails to load.

import { h } from './dom.js';
import { createIcon } from './icons.js';

export class Avatar {
  root = h('span.avatar', { 'aria-hidden': 'true' });
  /** @type {string | undefined} */
  #renderedJson;

  /** @param {{ name: string, avatar?: string } | undefined} profile */
  render(profile) {
    const json = JSON.stringify(profile ?? null);
    if (json === this.#renderedJson) return;
    this.#renderedJson = json;
    this.root.dataset.initial = [...(profile?.name ?? '')][0]?.toUpperCase() ?? '';
    this.root.replaceChildren(...(profile ? [] : [createIcon('person')]));
    if (!profile?.avatar) return;
    this.root.append(h('img', { alt: '', src: profile.avatar, onerror: ({ target }) => target.remove() }));
  }
}
