// The list of conversations.

export const conversationListCss = /* css */ `
.sidebar {
  grid-area: menu; display: flex; flex-direction: column;
  border-inline-end: 1px solid var(--_line); background: var(--_surface);
}
.search-input {
  flex: none; margin: 8px 8px 0; padding: 6px 12px; border: 1px solid var(--_line); border-radius: 10px;
  background: var(--_background); color: inherit; font: inherit; font-size: 14px; outline-offset: -1px;
}
.search-input::placeholder { color: var(--_muted); opacity: 1; }
/* Below 16px, mobile browsers zoom in when the input is focused. */
@media (pointer: coarse) { .search-input { font-size: 16px; } }
.snippet { margin-top: 2px; font-size: 13px; overflow-wrap: anywhere; white-space: pre-line; }
mark { border-radius: 3px; background: var(--_warning-fill); color: var(--_warning); font-weight: 700; }

.queues { display: grid; flex: none; gap: 6px; max-height: 30%; padding: 8px 8px 0; overflow-y: auto; }
.queues li { padding: 6px 10px; border: 1px solid var(--_line); border-radius: 12px; background: var(--_background); }
.queues li { flex-wrap: wrap; gap: 4px 8px; font-size: 13px; }
/* In a narrow sidebar, the button wraps to its own line and fills it. */
.queues .summary { flex: 100 1 130px; }
.queues .small { flex-grow: 1; padding: 6px 8px; }
.queues .primary { color: var(--_on-accent); }
.queues [aria-pressed=true] { border-color: var(--_accent); background: var(--_tint); }

.tabs { display: flex; flex: none; margin-top: 4px; padding: 0 4px; border-bottom: 1px solid var(--_line); }
button.tab {
  position: relative; flex: auto; padding: 9px 2px; border: 0; border-radius: 0; background: none;
  color: var(--_muted); font-size: 12px; font-weight: 600; white-space: nowrap; outline-offset: -2px;
}
button.tab[aria-selected=true] { color: var(--_accent); box-shadow: inset 0 -2px var(--_accent); }
.tab-count { font-weight: 400; }
.tab.has-unread::after {
  content: ''; display: inline-block; width: 6px; height: 6px; margin-inline-start: 2px;
  border-radius: 50%; background: var(--_accent); vertical-align: top;
}
@container chat (max-width: 600px) { button.tab { padding-block: 12px; font-size: 14px; } }

.sidebar-content { display: grid; align-content: start; gap: 8px; padding: 8px; overflow-y: auto; }
.conversation-items { display: grid; gap: 2px; overflow-anchor: none; }
.empty-list { padding: 24px 8px; color: var(--_muted); font-size: 14px; text-align: center; }

.conversation-item {
  display: flex; gap: 10px; width: 100%; padding: 10px; border-color: transparent; border-radius: 12px;
  background: none; font-weight: 400; text-align: inherit;
}
.conversation-item[aria-current=true] {
  border-color: var(--_line); background: var(--_background); box-shadow: 0 1px 3px #0001;
}
.summary { display: grid; flex: 1; }
.conversation-item .time { margin-inline-start: auto; font-size: 11px; }
.wrapping { flex-wrap: wrap; gap: 0 8px; }
.conversation-item .wrapping .time { margin: 0; }
.topic { flex: auto; }
.preview { margin-top: 2px; font-size: 13px; }
.unread-badge { margin-inline-start: auto; padding: 0 7px; font-size: 11px; }
.badges { flex-wrap: wrap; gap: 0 4px; }
.badges > * { margin-top: 4px; font-size: 11px; }
`;
