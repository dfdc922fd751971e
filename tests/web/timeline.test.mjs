// The element's Timeline, when inbox events and history pages arrive out of order.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Timeline } from '../../local/web/element/model/timeline.js';

const createMessage = (seq, fields) => ({ seq, kind: 'message', body: `#${seq}`, ...fields });
const getBodies = (timeline) => timeline.getEvents().flatMap((event) => event.body ?? []);

/** Creates a timeline whose mock history contains `events`. `queries` records its history requests. */
function createTimeline(events) {
  const queries = [];
  const fetchHistory = async (query) => {
    const { after = 0, before = Infinity, limit } = query;
    const matches = events.filter(({ seq }) => seq > after && seq < before);
    queries.push(query);
    const page = 'before' in query ? matches.slice(-limit) : matches.slice(0, limit);
    return { events: page, more: matches.length > limit };
  };
  return { timeline: new Timeline(fetchHistory, () => {}), queries };
}

test('a stale history page does not restore retracted or corrected text', async () => {
  const { timeline } = createTimeline([createMessage(1), createMessage(2), createMessage(3)]);
  timeline.add({ seq: 4, kind: 'retracted', target: 1 });
  timeline.add(createMessage(5, { replaces: 2 }));
  await timeline.loadThrough(3);
  assert.deepEqual(getBodies(timeline), ['', '', '#3', '#5']);
});

test('a stale history page does not restore erased events', async () => {
  const { timeline } = createTimeline([createMessage(1), { seq: 2, kind: 'closed' }]);
  timeline.add({ seq: 3, kind: 'erased' });
  await timeline.loadThrough(2);
  assert.deepEqual(timeline.getEvents().map(({ kind }) => kind), ['closed', 'erased']);
});

test('loadThrough fetches only the events that the inbox has not delivered', async () => {
  const events = Array.from({ length: 250 }, (_, index) => createMessage(index + 1));
  const { timeline, queries } = createTimeline(events);
  await timeline.loadThrough(1);
  timeline.add(events[1]);
  await timeline.loadThrough(2);
  assert.equal(queries.length, 1);
  timeline.add(events[249]);
  await timeline.loadThrough(250);
  assert.deepEqual(timeline.getEvents(), events);
});
