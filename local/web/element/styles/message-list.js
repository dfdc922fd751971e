// Messages, files and notices.

export const messageListCss = /* css */ `
.message-list { position: relative; display: flex; flex: 1; min-height: 0; }
.scroll-area {
  position: relative; display: flex; flex: 1; flex-direction: column; padding: 4px 16px 0;
  overflow: hidden auto; overflow-anchor: none; overscroll-behavior: contain;
}
.scroll-area:focus-visible { outline-offset: -2px; }
.items { display: flex; flex: none; flex-direction: column; gap: 4px; }
.load-earlier { align-self: center; margin-top: 8px; font-size: 13px; }
button.jump-to-latest {
  position: absolute; bottom: 12px; inset-inline-end: 16px; border-color: var(--_line); box-shadow: 0 2px 8px #0002;
}
.typing-indicator {
  flex: none; height: 24px; overflow: hidden; color: var(--_muted); font-size: 12px; line-height: 24px;
}

.separator {
  display: flex; align-items: center; gap: 12px; margin: 8px 0 2px; color: var(--_muted); font-size: 12px;
}
.separator::before, .separator::after { content: ''; flex: 1; border-top: 1px solid var(--_line); }
.unread-separator { color: var(--_accent); font-weight: 600; }
.separator.unread-separator::before, .separator.unread-separator::after { border-color: currentcolor; }
.system-event {
  align-self: center; max-width: 100%; margin: 4px 0; padding: 3px 12px; border-radius: 14px;
  background: var(--_surface); font-size: 12px; overflow-wrap: anywhere; text-align: center;
}
.system-event .text { margin-inline-end: 4px; font-weight: 500; }
.notice {
  align-self: center; width: min(100%, 420px); margin: 4px 0; padding: 8px 12px;
  border: 1px solid var(--_line); border-radius: 12px; background: var(--_surface); font-size: 14px;
}
.notice .metadata { padding: 0; }
.notice .text { color: var(--_accent); font-weight: 600; }
.notice :is(.body, .retracted) { padding: 0; border: 0; border-radius: 0; background: none; }
.note {
  margin: 4px 0; padding: 8px 12px; border: 1px dashed var(--_warning); border-radius: 12px;
  background: var(--_warning-fill); font-size: 14px;
}
.note-label { gap: 5px; color: var(--_warning); font-size: 12px; font-weight: 700; }
.note-label svg { width: 14px; height: 14px; }
.note :is(.body, .retracted, .metadata) { padding: 0; border: 0; border-radius: 0; background: none; }
.note button.link { color: var(--_warning); }

.highlighted { background: var(--_tint); box-shadow: 0 0 0 6px var(--_tint); }
.message { display: flex; align-items: start; gap: 8px; border-radius: 12px; }
.message.own { justify-content: end; }
.message.group-start { margin-top: 4px; }
.message .avatar { width: 28px; height: 28px; margin-top: 4px; font-size: 12px; }
.message:not(.group-start) .avatar { visibility: hidden; }
.message-column { display: flex; flex-direction: column; align-items: start; gap: 2px; width: min(84%, 560px); }
.own .message-column { align-items: end; }
.message-column > * { max-width: 100%; }
.author { padding: 0 4px; color: var(--_muted); font-size: 12px; font-weight: 600; }

.body, .retracted { padding: 7px 12px; overflow: hidden; border-radius: 16px; overflow-wrap: anywhere; }
.body { background: var(--_bubble); white-space: pre-wrap; text-align: start; }
.group-start:not(.own) .body { border-start-start-radius: 5px; }
.own .body { border-end-end-radius: 5px; background: var(--_accent); color: var(--_on-accent); }
.body a {
  direction: ltr; unicode-bidi: isolate; color: inherit; text-underline-offset: 2px; outline-color: currentcolor;
}
.retracted { border: 1px dashed var(--_line); color: var(--_muted); font-size: 14px; font-style: italic; }
.message:is([data-status=sending], [data-status=failed]) .body { background: var(--_tint); color: var(--_text); }

.metadata { display: flex; align-items: center; gap: 7px; padding: 0 4px; color: var(--_muted); font-size: 12px; }
.tag { flex: none; color: var(--_text); font-weight: 600; }
.delivery-status::before { margin-inline-end: 4px; }
[data-status=sent] .delivery-status::before { content: '✓' / ''; }
[data-status=read] .delivery-status::before { content: '✓✓' / ''; margin-inline-end: 6px; letter-spacing: -4px; }
:is([data-status=sent], [data-status=read]) .delivery-status { flex: none; }
[data-status=read] .delivery-status { color: var(--_accent); font-weight: 600; }
[data-status=failed] .delivery-status { color: var(--_danger); text-align: end; }
progress { width: 96px; height: 12px; accent-color: var(--_accent); }

/* Transparent rather than hidden, so that they stay in the accessibility tree. */
.actions { display: flex; flex: none; margin-block: -3px; opacity: 0; pointer-events: none; }
.own .metadata { justify-content: end; }
.own .actions { order: -1; }
.message:focus-within .actions { opacity: 1; pointer-events: auto; }
@media (hover: hover) { .message:hover .actions { opacity: 1; pointer-events: auto; } }
button.link { min-height: 24px; padding: 0 5px; border: 0; background: none; color: var(--_accent); font-size: 12px; }
button.link:hover { text-decoration: underline; }

.file { padding: 9px 12px; border: 1px solid var(--_line); border-radius: 12px; font-size: 14px; }
.file svg { color: var(--_accent); }
/* The fixed size prevents a layout shift when the image loads. */
.thumbnail {
  display: block; width: 220px; max-width: 100%; height: 150px; padding: 0; overflow: hidden;
  border-radius: 14px; background: var(--_bubble);
}
.thumbnail img { display: block; width: 100%; height: 100%; object-fit: cover; object-position: top; }
.thumbnail img:not([src]) { visibility: hidden; }
`;
