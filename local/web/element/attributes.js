// Reflects attributes as properties, because frameworks bind to either one.

/** Each property's attribute. The attribute's own spelling is a property too, for bindings such as `[top-up]`. */
const STRING_ATTRIBUTES = { url: 'url', user: 'user', conversation: 'conversation', direct: 'direct' };
const BOOLEAN_ATTRIBUTES = {
  'topUp': 'top-up', 'top-up': 'top-up', 'readOnFocus': 'read-on-focus', 'read-on-focus': 'read-on-focus',
};

export const REFLECTED_PROPERTIES = Object.keys({ ...STRING_ATTRIBUTES, ...BOOLEAN_ATTRIBUTES });

/**
 * @typedef {HTMLElement & Record<keyof typeof STRING_ATTRIBUTES, string | null> &
 *   Record<'topUp' | 'readOnFocus', boolean>} ElementWithProperties
 */

/** The element's base class. During server-side rendering there is no `HTMLElement`, and it is never instantiated. */
export const ReflectingElement = /** @type {new () => ElementWithProperties} */ (
  class extends (globalThis.HTMLElement ?? Object) {});

for (const [property, attribute] of Object.entries(STRING_ATTRIBUTES)) {
  defineProperty(property, attribute, (text) => text, (value) => value ?? null);
}
for (const [property, attribute] of Object.entries(BOOLEAN_ATTRIBUTES)) {
  defineProperty(property, attribute, parseBoolean, (value) => (parseBoolean(value) ? '' : null));
}

/**
 * Unlike a standard boolean attribute, the text `false` is false. Vue writes it for a false value.
 * @param {unknown} value
 */
function parseBoolean(value) {
  return value === '' || (Boolean(value) && value !== 'false');
}

/**
 * @param {string} property
 * @param {string} attribute
 * @param {(text: string | null) => unknown} fromAttribute
 * @param {(value: any) => string | null} toAttribute Null removes the attribute.
 */
function defineProperty(property, attribute, fromAttribute, toAttribute) {
  Object.defineProperty(ReflectingElement.prototype, property, {
    get() {
      return fromAttribute(this.getAttribute(attribute));
    },
    set(value) {
      const text = toAttribute(value);
      if (text === null) this.removeAttribute(attribute);
      else this.setAttribute(attribute, text);
    },
  });
}
