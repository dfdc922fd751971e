// Lets a responder choose what a draft is sent as, and states whether sending it spends a round.

import { willSpendRound } from '../model/chats.js';
import { h, setText } from './dom.js';

/** @typedef {import('../model/drafts.js').SendMode} SendMode */

export class SendModePicker {
  root;
  #context;
  #radios;
  #hint = h('p.mode-hint', { id: 'mode-hint' });

  /** @param {import('./chat-view.js').ViewContext} context @param {(mode: SendMode) => void} onChange */
  constructor(context, onChange) {
    const { strings } = context;
    this.#context = context;
    /** @type {[SendMode, string][]} */
    const modes = [
      ['answer', strings.answerChoice],
      ['question', strings.inviteChoice],
      ['free', strings.freeChoice],
      ['note', strings.noteChoice],
    ];
    this.#radios = modes.map(([mode]) =>
      h('input', { type: 'radio', name: 'send-mode', value: mode, onchange: () => onChange(mode) }));
    const labels = modes.map(([, label], index) => h('label', {}, this.#radios[index], h('span', {}, label)));
    const groupAttributes = { role: 'radiogroup', 'aria-label': strings.sendAs, 'aria-describedby': 'mode-hint' };
    this.root = h('div.mode-picker', {}, h('div.modes', groupAttributes, ...labels), this.#hint);
  }

  /** @param {import('../../chat-rounds.js').State} state @param {SendMode} mode */
  render(state, mode) {
    const { strings, session, formatter } = this.#context;
    const asker = formatter.formatName(state.asker);
    const spendsRound = mode === 'answer' && willSpendRound(state, session.store.getTimeline(state).getEvents());
    const remaining = state.rounds_left === null ? null : state.rounds_left - 1;
    const hints = {
      answer: spendsRound ? strings.spendsRound(remaining) : strings.spendsNoRound,
      question: strings.questionHint(asker),
      free: strings.spendsNoRound,
      note: strings.noteHint(asker),
    };
    for (const radio of this.#radios) radio.checked = radio.value === mode;
    setText(this.#hint, hints[mode]);
    this.#hint.classList.toggle('spends-round', spendsRound);
  }
}
