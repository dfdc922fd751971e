// Selects the UI strings for a language tag, and formats dates, durations and file sizes.

import { en } from './en.js';
import { zh } from './zh.js';
import { zhHant } from './zh-hant.js';

/** @typedef {ReturnType<typeof createLocale>} Locale */

/** @param {string} lang @param {Partial<import('./en.js').Strings>} [overrides] The element's `words` property. */
export function createLocale(lang, overrides = {}) {
  const tag = normalizeLanguageTag(lang);
  const defaults = getDefaultStrings(tag);
  const strings = { ...defaults, ...overrides, refusals: { ...defaults.refusals, ...overrides?.refusals } };
  /** @param {Intl.DateTimeFormatOptions} options */
  const createDateFormatter = (options) => {
    const { format } = new Intl.DateTimeFormat(tag, options);
    return (/** @type {string} */ timestamp) => format(new Date(timestamp));
  };
  const formatTime = createDateFormatter({ timeStyle: 'short' });
  const formatShortDate = createDateFormatter({ month: 'short', day: 'numeric' });
  const formatLongDate = createDateFormatter({ dateStyle: 'long' });
  /** @param {number} value @param {string} unit @param {'long' | 'short'} unitDisplay */
  const formatUnit = (value, unit, unitDisplay = 'long') =>
    value.toLocaleString(tag, { style: 'unit', unit, unitDisplay, maximumFractionDigits: 1 });

  return {
    tag,
    strings,
    formatTime,
    formatDateTime: createDateFormatter({ dateStyle: 'medium', timeStyle: 'short' }),

    /** @param {string} timestamp */
    formatTimeOrDate(timestamp) {
      return countDaysSince(timestamp) === 0 ? formatTime(timestamp) : formatShortDate(timestamp);
    },

    /** @param {string} timestamp */
    formatDay(timestamp) {
      return [strings.today, strings.yesterday][countDaysSince(timestamp)] ?? formatLongDate(timestamp);
    },

    /** @param {number} seconds */
    formatDuration(seconds) {
      if (seconds < 60) return strings.underAMinute;
      const minutes = Math.round(seconds / 60);
      if (minutes < 120) return formatUnit(minutes, 'minute');
      const hours = Math.round(minutes / 60);
      return hours <= 72 ? formatUnit(hours, 'hour') : formatUnit(Math.round(hours / 24), 'day');
    },

    /** @param {number} bytes */
    formatFileSize(bytes) {
      const kilobytes = Math.ceil(bytes / 1024);
      if (kilobytes < 1024) return formatUnit(kilobytes, 'kilobyte', 'short');
      return formatUnit(kilobytes / 1024, 'megabyte', 'short');
    },
  };
}

/**
 * Selects Chinese by script, which a tag such as `zh-TW` implies through its region.
 * @param {string} tag
 */
function getDefaultStrings(tag) {
  const { language, script } = new Intl.Locale(tag).maximize();
  if (language !== 'zh' && language !== 'yue') return en;
  return script === 'Hant' ? zhHant : zh;
}

/**
 * Counts calendar days in the user's time zone.
 * @param {string} timestamp
 */
export function countDaysSince(timestamp) {
  const getStartOfDay = (/** @type {Date} */ date) => date.setHours(0, 0, 0, 0);
  return Math.round((getStartOfDay(new Date()) - getStartOfDay(new Date(timestamp))) / 86_400_000);
}

/**
 * Accepts POSIX-style tags such as `zh_CN`, and returns `en` for an invalid tag.
 * @param {string} lang
 */
function normalizeLanguageTag(lang) {
  try {
    return new Intl.Locale(lang.replaceAll('_', '-')).toString();
  } catch {
    return 'en';
  }
}
