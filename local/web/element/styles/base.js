// Colours, controls and the layout. The sidebar is beside the conversation; a narrow element shows one at a time.

export const baseCss = /* css */ `
:host { display: block; height: 600px; }
:host([hidden]), [hidden] { display: none !important; }

/* Resets inherited styles, except for the --chat-* custom properties and the colour scheme. */
.container {
  all: initial;
  --_accent: var(--chat-accent, light-dark(#0f766e, #5ad1c0));
  --_on-accent: var(--chat-on-accent, light-dark(#fff, #0e1218));
  --_background: var(--chat-background, light-dark(#fff, #181e27));
  --_surface: var(--chat-surface, light-dark(#f6f8fa, #141922));
  --_bubble: var(--chat-bubble, light-dark(#eef1f5, #262e3b));
  --_line: var(--chat-line, light-dark(#dde2e9, #2c3543));
  --_text: var(--chat-text, light-dark(#17202c, #e7ebf1));
  --_muted: var(--chat-muted, light-dark(#566171, #9ca8b8));
  --_warning: var(--chat-warning, light-dark(#8a4b00, #f7c873));
  --_warning-fill: var(--chat-warning-fill, light-dark(#fff3da, #3a2d14));
  --_danger: var(--chat-danger, light-dark(#b42318, #ff9c92));
  --_tint: color-mix(in srgb, var(--_accent) 10%, var(--_background));
  container: chat / inline-size;
  display: block;
  height: 100%;
  overflow: hidden;
  border-radius: inherit;
  background: var(--_background);
  color: var(--_text);
  color-scheme: inherit;
  font: 15px/1.45 var(--chat-font, system-ui, sans-serif);
  pointer-events: inherit;
  visibility: inherit;
}

.container * { box-sizing: border-box; min-width: 0; scrollbar-width: thin; }
/* The page's direction determines the layout, whereas each line of text has the direction of its own content. */
p, span, bdi, time, button, textarea { unicode-bidi: plaintext; }
.container:dir(rtl) { text-align: right; }
.back:dir(rtl) svg { scale: -1 1; }
p, h2, ul, input, textarea { margin: 0; }
ul { padding: 0; list-style: none; }
:focus-visible { outline: 2px solid var(--_accent); outline-offset: 2px; }
svg {
  flex: none; width: 20px; height: 20px;
  fill: none; stroke: currentcolor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round;
}

button {
  flex: none; padding: 5px 12px; border: 1px solid var(--_line); border-radius: 9px;
  background: var(--_background); color: inherit; font: inherit; font-size: 14px; font-weight: 500; cursor: pointer;
}
button:hover { background: var(--_bubble); }
button.small { padding: 3px 10px; color: var(--_text); font-size: 12px; }
button.primary { padding: 8px 14px; border-color: transparent; background: var(--_accent); color: var(--_on-accent); }
button.primary:hover { filter: brightness(1.1); }
button.icon {
  display: grid; place-items: center; width: 40px; height: 40px; padding: 0;
  border-color: transparent; border-radius: 50%;
}
button:disabled { opacity: .4; cursor: not-allowed; }

.row { display: flex; align-items: center; gap: 8px; }
.container .visually-hidden {
  position: absolute; width: 1px; height: 1px; padding: 0; overflow: hidden; clip-path: inset(50%);
}
.name, .subtitle, .preview, .turn-badge, .author { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.name { font-weight: 600; }
.subtitle, .time, .size { color: var(--_muted); font-size: 12px; font-weight: 400; }
.time, .size { flex: none; }
:is(.turn-badge, .unread-badge, .tag, .delivery-status, .time, .round-meter, .author, .attachment-list):empty {
  display: none;
}

.turn-badge, .unread-badge { padding: 2px 8px; border-radius: 99px; font-size: 12px; font-weight: 600; }
.turn-badge { background: var(--_bubble); color: var(--_muted); }
.turn-badge[data-variant=active] { background: var(--_tint); color: var(--_accent); }
.turn-badge[data-variant=warning] { background: var(--_warning-fill); color: var(--_warning); }
.unread-badge { flex: none; background: var(--_accent); color: var(--_on-accent); }

.avatar {
  position: relative; display: grid; flex: none; place-content: center; width: 36px; height: 36px; overflow: hidden;
  border-radius: 50%; background: var(--_tint); color: var(--_accent); font-size: 14px; font-weight: 600;
}
.avatar::before { content: attr(data-initial); }
.avatar img { position: absolute; inset: 0; width: 100%; height: 100%; object-fit: cover; }

.chat-view {
  position: relative; display: grid; height: 100%; outline: none;
  grid-template: 'banners banners' auto 'menu thread' minmax(0, 1fr) / clamp(224px, 30%, 320px) minmax(0, 1fr);
}
.banners { grid-area: banners; background: var(--_warning-fill); color: var(--_warning); font-size: 13px; }
.banners p:not(:empty) { padding: 6px 16px; overflow-wrap: anywhere; text-align: center; }
.conversation-view {
  position: relative; grid-area: thread; container-type: inline-size; display: flex; flex-direction: column;
}
.empty-state, .placeholder {
  grid-area: thread; display: grid; place-content: center; justify-items: center; gap: 10px; height: 100%;
  padding: 32px; color: var(--_muted); text-align: center;
}
.empty-state svg { width: 44px; height: 44px; color: var(--_accent); stroke-width: 1.3; }
.has-selection .empty-state,
.chat-view:not(.has-selection) .conversation-view,
.single-conversation .sidebar,
.container .back { display: none; }
.single-conversation :is(.conversation-view, .empty-state) { grid-column: 1 / -1; }

@container chat (max-width: 600px) {
  .chat-view:not(.single-conversation) .back { display: grid; }
  .has-selection .sidebar, .chat-view:not(.single-conversation) .empty-state { display: none; }
  .chat-view :is(.sidebar, .conversation-view) { grid-column: 1 / -1; border: 0; }
}
`;
