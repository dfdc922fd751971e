// Turns URLs in text into links. Only http and https are linked, and a link's text is always its URL.

import { h } from './dom.js';

/** Non-ASCII characters that occur inside words: joiners, hyphens, the en dash, the apostrophe and separators. */
const WORD_PUNCTUATION = '\u200d\u200c‐‑–’·・་־׳״';
/** An em dash belongs to a URL only after an underscore, because English text uses it without spaces. */
const URL_CHARACTER = `[!#-;=?-~\\p{L}\\p{M}\\p{N}${WORD_PUNCTUATION}]|(?<=_)—`;
const URL_SOURCE = `(?<![a-z\\d])(?:https?://|www\\.)(?:${URL_CHARACTER})+`;
const TRAILING_PUNCTUATION = `.,;:!?']${WORD_PUNCTUATION}`;

/** Text in these scripts can follow a URL without a space. */
const UNSPACED_SCRIPTS = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar'];
const UNSPACED_PATTERN = new RegExp(`[${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join('')}]`, 'u');
/** What may precede such text in a segment of a URL, as in `/咳嗽`, `/B型肝炎`, `/HIV_感染` and `www.例子.测试`. */
const UNSPACED_PREFIX_PATTERN = /^(?:[A-Z\d]?|.*[_(-]|www\.)$/;

/** @param {string} text */
export function linkifyText(text) {
  /** @type {(Node | string)[]} */
  const nodes = [];
  let offset = 0;
  for (const { url, index } of findUrls(text)) {
    const href = /^www\./i.test(url) ? `https://${url}` : url;
    nodes.push(text.slice(offset, index), h('a', { href, target: '_blank', rel: 'noopener noreferrer' }, url));
    offset = index + url.length;
  }
  return [...nodes, text.slice(offset)];
}

/** @param {string} text */
export function* findUrls(text) {
  const pattern = new RegExp(URL_SOURCE, 'giu');
  for (let match; (match = pattern.exec(text));) {
    const url = trimTrailingPunctuation(trimUnspacedText(match[0]));
    pattern.lastIndex = match.index + url.length;
    if (/^(?:https?:\/\/|www\.)./i.test(url)) yield { url, index: match.index };
  }
}

/**
 * Cuts `url` where text in an unspaced script starts in the middle of a segment.
 * @param {string} url
 */
function trimUnspacedText(url) {
  for (const { 0: segment, index = 0 } of url.matchAll(/[^/=#?&]+/g)) {
    const prefixLength = segment.search(UNSPACED_PATTERN);
    const isCut = prefixLength > 0 && !UNSPACED_PREFIX_PATTERN.test(segment.slice(0, prefixLength));
    if (isCut) return url.slice(0, index + prefixLength);
  }
  return url;
}

/**
 * Removes sentence punctuation and unbalanced closing parentheses from the end of `url`.
 * @param {string} url
 */
function trimTrailingPunctuation(url) {
  let unbalancedCount = url.split(')').length - url.split('(').length;
  let end = url.length;
  while (TRAILING_PUNCTUATION.includes(url[end - 1]) || (url[end - 1] === ')' && unbalancedCount-- > 0)) end--;
  return url.slice(0, end);
}
