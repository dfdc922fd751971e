// One row for each queue, with its length and longest wait. A responder can claim from it, and a reader can list it.

import { createButton, h, KeyedList, setText } from './dom.js';

/** @typedef {import('../../chat-rounds.js').Queue & { key: string }} QueueItem */

export class QueuePanel {
  root;
  #context;
  #rows;

  /** @param {import('./chat-view.js').ViewContext} context */
  constructor(context) {
    this.#context = context;
    this.root = h('ul.queues', { 'aria-label': context.strings.queues });
    this.#rows = new KeyedList(this.root, (/** @type {QueueItem} */ queue) => this.#createRow(queue));
  }

  render() {
    const { queues } = this.#context.session.queueMonitor;
    this.#rows.render(queues.map((queue) => ({ ...queue, key: queue.name })));
  }

  /** @param {QueueItem} queue */
  #createRow({ name }) {
    const { session, strings, formatter, runAction, setErrorText } = this.#context;
    const claim = () => runAction('claim', async () => {
      setErrorText((await session.queueMonitor.claimNext(name)) ? '' : strings.queueEmpty);
    });
    const button = session.isReadOnly ?
      createButton('small', strings.showQueue, () => session.selectList(`queue:${name}`)) :
      createButton('small claim', strings.nextPatient, claim);
    const [count, longestWait] = [h('span.subtitle'), h('span.subtitle')];
    const title = h('bdi.name', {}, strings.queueName(name));
    const root = h('li.row', {}, h('span.summary', {}, title, count, longestWait), button);

    const update = (/** @type {QueueItem} */ { waiting_count, oldest_waiting_since: since }) => {
      setText(count, waiting_count > 0 ? strings.waitingCount(waiting_count) : strings.queueEmpty);
      setText(longestWait, since ? strings.longestWait(formatter.formatTimeSince(since)) : '');
      // The count can be 15 s old, so the button stays enabled while it is zero.
      button.classList.toggle('primary', waiting_count > 0 && !session.isReadOnly);
      if (session.isReadOnly) button.setAttribute('aria-pressed', String(session.selectedList === `queue:${name}`));
    };
    return { root, update };
  }
}
