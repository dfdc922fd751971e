// DOM helpers for the views. Strings are always inserted as text nodes, never parsed as HTML.

/**
 * Hyperscript: creates an element from `tag.class.class`. A function under an `on…` key becomes an event listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector
 * @param {Record<string, string | ((event: any) => unknown)>} attributes
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(/** @type {Tag} */ (tag));
  if (classes.length > 0) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/**
 * Creates a button that displays `label`. If `content` is given, it is displayed and `label` is the accessible name.
 * @param {string} className
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Node | string} [content]
 */
export function createButton(className, label, onclick, content) {
  const button = h('button', { class: className, type: 'button', onclick }, content ?? label);
  if (content) button.setAttribute('aria-label', (button.title = label));
  return button;
}

/**
 * Skips unchanged text, which preserves the user's selection and prevents repeated screen reader announcements.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function isTouchDevice() {
  return matchMedia('(pointer: coarse)').matches;
}

/** @param {EventTarget | null} target */
export function isTextField(target) {
  return target instanceof Element && target.matches('textarea, input[type=search]');
}

/**
 * @template Item
 * @typedef {{ root: HTMLElement, update?: (item: Item) => void, dispose?: () => void }} Row
 */

/**
 * Renders one row in `parent` for each item. Rows are reused by key, which preserves focus and loaded images.
 * @template {{ key: string }} Item
 */
export class KeyedList {
  #parent;
  #createRow;
  /** @type {Map<string, Row<Item>>} */
  #rows = new Map();

  /** @param {HTMLElement} parent @param {(item: Item) => Row<Item>} createRow */
  constructor(parent, createRow) {
    this.#parent = parent;
    this.#createRow = createRow;
  }

  /** @param {Item[]} items */
  render(items) {
    const focused = /** @type {HTMLElement | null} */ (this.#parent.querySelector(':focus'));
    const keys = new Set(items.map((item) => item.key));
    for (const [key, row] of this.#rows) {
      if (keys.has(key)) continue;
      row.root.remove();
      row.dispose?.();
      this.#rows.delete(key);
    }
    let nextElement = this.#parent.firstElementChild;
    for (const item of items) {
      const row = this.#rows.get(item.key) ?? this.#createRow(item);
      this.#rows.set(item.key, row);
      row.update?.(item);
      if (row.root === nextElement) nextElement = nextElement.nextElementSibling;
      else this.#parent.insertBefore(row.root, nextElement);
    }
    if (focused?.isConnected && !focused.matches(':focus')) focused.focus({ preventScroll: true });
  }
}
