// A conversation's header: the other participant, whose turn it is, the remaining rounds and the deadline.

import { Avatar } from './avatar.js';
import { createButton, h, setText } from './dom.js';
import { createIcon } from './icons.js';
import { downloadTranscript } from './transcript.js';

/** The round meter has one segment per round, and is hidden for larger budgets. */
const MAX_METER_SEGMENTS = 12;

export class ConversationHeader {
  root;
  #context;
  #avatar = new Avatar();
  #name = h('bdi.name');
  #subtitle = h('span.subtitle');
  #turnBadge = h('span.turn-badge');
  #roundMeter = h('span.round-meter', { 'aria-hidden': 'true' });
  #budget = h('span.budget');
  #deadline = h('span.deadline');
  #endButton;
  #transcriptButton;
  /** @type {import('../../chat-rounds.js').State | undefined} */
  #state;

  /**
   * @param {import('./chat-view.js').ViewContext} context
   * @param {{ onBack: () => void, focusComposer: () => void }} callbacks
   */
  constructor(context, { onBack, focusComposer }) {
    const { strings, session, confirm, runAction } = context;
    this.#context = context;
    this.#endButton = createButton('end', strings.endInFull, async () => {
      const id = String(this.#state?.id);
      if (!(await confirm(strings.confirmEnd, strings.endInFull))) return;
      // Move the focus before the button is hidden.
      focusComposer();
      runAction(`end ${id}`, () => session.client.close(id));
    }, strings.end);
    this.#transcriptButton = createButton('transcript icon', strings.transcript, () => {
      const state = this.#state;
      if (state) runAction(`transcript ${state.id}`, () => downloadTranscript(context, state));
    }, createIcon('download'));
    this.root = h('div.conversation-header', { part: 'header' },
      h('div.row', {},
        createButton('back icon', strings.back, onBack, createIcon('chevronLeft')),
        this.#avatar.root,
        h('h2', {}, this.#name, ' ', this.#subtitle),
        this.#turnBadge,
        this.#endButton),
      h('div.row.limits', {}, this.#roundMeter, this.#budget, this.#deadline, this.#transcriptButton));
  }

  /** @param {import('../model/chats.js').Chat} chat */
  render(chat) {
    const { strings, locale, formatter, profiles } = this.#context;
    const state = chat.isDirect ? undefined : chat.state;
    const isOpen = state?.status === 'open';
    const expiresAt = isOpen && state.expires_at;
    const { text, variant } = formatter.getTurnBadge(chat);
    this.#state = chat.state;
    this.#transcriptButton.hidden = !chat.state;
    this.#avatar.render(chat.peer === null ? undefined : profiles.get(chat.peer));
    setText(this.#name, formatter.formatPeer(chat));
    setText(this.#subtitle, formatter.formatSubtitle(chat));
    setText(this.#turnBadge, text);
    setText(this.#budget, state ? this.#formatBudget(state) : strings.noTerms);
    setText(this.#deadline, state ? formatter.formatDeadline(state) : '');
    this.#turnBadge.dataset.variant = variant;
    this.#deadline.title = expiresAt ? locale.formatDateTime(expiresAt) : '';
    this.#endButton.hidden = !isOpen || chat.isReadOnly;

    const rounds = isOpen ? state.rounds ?? 0 : 0;
    this.#roundMeter.replaceChildren(...Array.from({ length: rounds > MAX_METER_SEGMENTS ? 0 : rounds },
      (_, index) => h(index < Number(state?.rounds_left) ? 'span.segment.remaining' : 'span.segment')));
  }

  /** @param {import('../../chat-rounds.js').State} state */
  #formatBudget({ status, rounds, rounds_left, rounds_used }) {
    const { strings } = this.#context;
    if (status !== 'open') return strings.roundsUsed(rounds_used);
    return rounds === null ? strings.unlimited : strings.roundsLeft(Number(rounds_left), rounds);
  }
}
