// The message input, its status bar, send options and attachments.

export const composerCss = /* css */ `
.composer { display: grid; gap: 8px; padding: 10px 12px; border-top: 1px solid var(--_line); }
.composer > .row { align-items: end; gap: 6px; }
.attach { color: var(--_muted); }
.attach svg { rotate: 35deg; }
/* Below 16px, mobile browsers zoom in when the input is focused. */
.message-input {
  flex: 1; max-height: 30dvh; padding: 8px 14px; border: 1px solid var(--_line); border-radius: 20px;
  background: none; color: inherit; font: inherit; font-size: 16px; line-height: 22px;
  resize: none; field-sizing: content;
}
.message-input:placeholder-shown { overflow: hidden; white-space: nowrap; }
.message-input:focus-visible { outline-offset: -1px; }
.message-input:read-only { background: var(--_surface); color: var(--_muted); }
.message-input::placeholder { color: var(--_muted); opacity: 1; }

.mode-picker { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; }
.modes { display: flex; flex: 0 1 auto; padding: 2px; border-radius: 10px; background: var(--_bubble); }
.modes label {
  position: relative; display: grid; flex: auto; place-content: center; min-height: 30px; padding: 2px 9px;
  border-radius: 8px; color: var(--_muted); font-size: 12px; font-weight: 500; line-height: 1.15; text-align: center;
}
/* The transparent radio button covers its label, so that it receives the clicks. */
.modes input { position: absolute; inset: 0; width: 100%; height: 100%; opacity: 0; cursor: pointer; }
.modes label:has(:checked) { background: var(--_background); color: var(--_text); box-shadow: 0 1px 3px #0003; }
.modes label:has(:focus-visible) { outline: 2px solid var(--_accent); }
.mode-hint { padding-inline: 4px; color: var(--_muted); font-size: 12px; overflow-wrap: anywhere; }
.mode-hint.spends-round { color: var(--_accent); font-weight: 700; }
@container (max-width: 400px) {
  .modes { flex: 1 0 100%; }
  .modes label { padding-inline: 4px; }
}

.composer.writing-note { background: var(--_warning-fill); }
.writing-note .message-input { border: 1px dashed var(--_warning); outline-color: var(--_warning); }
.writing-note .message-input { background: var(--_background); }
.writing-note .mode-hint { color: var(--_warning); font-weight: 700; }
.writing-note button.send { background: var(--_warning); color: var(--_background); }
.writing-note :is(.attach, .attachment-list) { display: none; }

.status-bar {
  display: flex; align-items: center; gap: 12px; padding: 8px 12px; border-radius: 12px;
  background: var(--_bubble); font-size: 13px;
}
.status-bar[data-variant=warning] { background: var(--_warning-fill); color: var(--_warning); font-weight: 500; }
.status-text { flex: 1; overflow-wrap: anywhere; }

.attachment-list { display: flex; flex-wrap: wrap; gap: 6px; max-height: 108px; overflow-y: auto; font-size: 13px; }
.attachment-list li {
  max-width: 100%; padding: 2px; padding-inline-start: 12px; border-radius: 16px; background: var(--_bubble);
}
.attachment-list button.icon { width: 28px; height: 28px; background: none; }
.attachment-list svg { width: 14px; height: 14px; }

.drag-over::after {
  content: attr(data-drop-label); position: absolute; inset: 8px; display: grid; place-content: center;
  border: 2px dashed var(--_accent); border-radius: 14px; background: var(--_tint); color: var(--_accent);
  font-weight: 600; opacity: .95; pointer-events: none;
}
`;
