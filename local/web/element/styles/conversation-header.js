// The conversation header.

export const conversationHeaderCss = /* css */ `
.conversation-header { display: grid; gap: 8px; padding: 10px 16px; border-bottom: 1px solid var(--_line); }
.conversation-header h2 { display: grid; flex: 1; font-size: 15px; line-height: 1.25; }
.conversation-header .turn-badge { max-width: 34%; }
button.back { width: 32px; margin-inline: -8px -4px; }

.limits { flex-wrap: wrap; gap: 2px 8px; font-size: 13px; }
.round-meter { display: flex; flex: 0 1 auto; gap: 3px; max-width: 25%; }
.segment { width: 18px; height: 6px; border-radius: 3px; background: var(--_line); }
.segment.remaining { background: var(--_accent); }
button.transcript { width: 28px; height: 28px; margin-block: -5px; color: var(--_muted); }
.transcript svg { width: 17px; height: 17px; }
.budget { font-weight: 600; }
.deadline { margin-inline-start: auto; color: var(--_muted); }

@container (max-width: 400px) {
  .conversation-header { padding-inline: 12px; }
  .conversation-header .turn-badge { font-size: 11px; }
  .conversation-header .turn-badge:is([data-variant=warning], [data-variant=peer]) { display: none; }
  .limits { font-size: 12px; }
}
`;
