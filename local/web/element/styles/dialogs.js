// The confirmation dialog and the image viewer.

export const dialogsCss = /* css */ `
dialog { color: var(--_text); }
dialog::backdrop { background: #0006; }

.confirm-dialog {
  width: min(380px, 100vw - 32px); padding: 20px; border: 1px solid var(--_line); border-radius: 16px;
  background: var(--_background); box-shadow: 0 12px 40px #0004;
}
.confirm-dialog > div { justify-content: end; margin-top: 18px; }
.confirm-dialog label { margin-top: 14px; }
.confirm-dialog input { flex: none; width: 18px; height: 18px; accent-color: var(--_accent); }
.confirm-dialog button { padding: 8px 14px; }

.image-viewer { width: 100vw; max-width: none; height: 100dvh; max-height: none; padding: 0; border: 0; }
.image-viewer { background: #000d; }
.image-area { display: flex; height: 100%; overflow: auto; overscroll-behavior: contain; outline: none; }
/* Auto margins centre the image without making its overflow unreachable. */
.image-area img { flex: none; max-width: 100%; max-height: 100%; margin: auto; object-fit: contain; cursor: zoom-in; }
.image-area .tall { max-height: none; }
.image-area .zoomed { max-width: none; max-height: none; cursor: zoom-out; }
.toolbar { position: absolute; inset-block-start: 12px; inset-inline-end: 20px; }
.toolbar button { box-shadow: 0 1px 6px #0006; }
`;
