// Where a URL ends, in each writing system.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { findUrls } from '../../local/web/element/view/links.js';

const getUrls = (text) => [...findUrls(text)].map(({ url }) => url);

test('a URL includes the letters, marks, digits and word punctuation of every script', () => {
  const titles = [
    'मधुमेह', 'Guillain–Barré_syndrome', 'Barre\u0301', 'நீரிழிவு_நோய்', 'เบาหวาน', 'السُّكَّري_٢', 'بیماری\u200cها',
    'סוכרת_בן־אדם', 'Синдром_Гийена_—_Барре', 'Crohn’s_disease', 'アレルギー', 'ギラン・バレー症候群', '2型糖尿病',
    'B型肝炎', '维生素B12缺乏症', 'HIV_感染', '당뇨병', 'ཅི་ནད', 'Cèl·lula', 'Vitamin_B₁₂',
  ];
  for (const url of [...titles.map((title) => `https://example.org/wiki/${title}`), 'www.例子.测试/a?q=咳嗽']) {
    assert.deepEqual(getUrls(`See ${url} now`), [url]);
  }
});

test('a URL excludes the punctuation and the unspaced text that follow it', () => {
  const url = 'https://a.test/page';
  for (const suffix of ['।', '،', '؟', '。', '…', '’', '–', '—and more', '👍', '这个', 'を見て', '에서', 'ครับ', '\u202eabc']) {
    assert.deepEqual(getUrls(url + suffix), [url], suffix);
  }
  assert.deepEqual(getUrls(`请看${url}和${url}2吧`), [url, `${url}2`]);
});
