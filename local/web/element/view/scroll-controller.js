// Maintains the message list's scroll position.
//
// The position is stored as an anchor row and its offset, because `scrollTop` changes meaning when earlier rows
// are inserted, and is lost when the element is hidden or moved. While the list is pinned, it follows new messages
// to the bottom, but never scrolls an unread message out of view.

/** @typedef {{ isPinned: boolean, anchorSeq?: number, anchorOffset?: number }} ScrollPosition */

/** Within this distance of the bottom, the list counts as scrolled to the bottom. */
const BOTTOM_THRESHOLD_PX = 60;
/** The space above the first unread message, for its separator. */
const UNREAD_MARGIN_PX = 40;

export class ScrollController {
  /** @type {ScrollPosition} */
  position = { isPinned: true };
  #scrollArea;
  #scrollTop = 0;
  /** True while the DOM's `scrollTop` does not reflect `position`. */
  #needsRestore = true;

  /** @param {HTMLElement} scrollArea */
  constructor(scrollArea) {
    this.#scrollArea = scrollArea;
  }

  /**
   * Sets the position that the next `restore` applies.
   * @param {ScrollPosition} position
   */
  setPosition(position) {
    this.position = position;
    this.#needsRestore = true;
  }

  /** Reads the position from the DOM. Only scrolling up unpins the list; growing content does not. */
  capture() {
    const { scrollHeight, scrollTop, clientHeight } = this.#scrollArea;
    this.#needsRestore ||= clientHeight === 0;
    if (this.#needsRestore) return;
    const isNearBottom = scrollHeight - scrollTop - clientHeight < BOTTOM_THRESHOLD_PX;
    this.#recordPosition(isNearBottom || (this.position.isPinned && scrollTop >= this.#scrollTop));
  }

  /**
   * Applies the position to the DOM, unless the list has no layout.
   * @param {HTMLElement[]} unreadRows
   */
  restore(unreadRows) {
    const { scrollHeight, scrollTop, clientHeight } = this.#scrollArea;
    this.#needsRestore ||= clientHeight === 0;
    if (clientHeight === 0) return;
    const { isPinned, anchorSeq = Infinity, anchorOffset = 0 } = this.position;
    const anchor = this.#getRows().find((row) => Number(row.dataset.seq) >= anchorSeq);
    const maxScrollTop = scrollHeight - clientHeight;
    let target = anchor ? anchor.offsetTop - anchorOffset : this.#needsRestore ? 0 : scrollTop;
    if (isPinned) {
      const unreadRow = unreadRows.find((row) => row.offsetTop >= target);
      target = unreadRow ? Math.max(target, unreadRow.offsetTop - UNREAD_MARGIN_PX) : maxScrollTop;
    }
    // An unnecessary assignment would interrupt momentum scrolling.
    if (Math.abs(target - scrollTop) >= 1) this.#scrollArea.scrollTop = target;
    this.#recordPosition(target >= maxScrollTop);
  }

  scrollToBottom() {
    this.setPosition({ isPinned: true });
    this.restore([]);
  }

  /** @param {boolean} isPinned */
  #recordPosition(isPinned) {
    const { scrollTop } = this.#scrollArea;
    const rows = this.#getRows();
    const anchor = rows.find((row) => row.offsetTop >= scrollTop) ?? rows.at(-1);
    const fields = anchor && { anchorSeq: Number(anchor.dataset.seq), anchorOffset: anchor.offsetTop - scrollTop };
    this.position = { isPinned, ...fields };
    this.#scrollTop = scrollTop;
    this.#needsRestore = false;
  }

  #getRows() {
    return /** @type {HTMLElement[]} */ ([...this.#scrollArea.querySelectorAll('[data-seq]')]);
  }
}
