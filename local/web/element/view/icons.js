// Line icons on a 24 by 24 grid. They are decorative, so the parent element must have an accessible name.

const PATHS = {
  chevronLeft: 'M15 5l-7 7 7 7',
  chat: 'M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-7l-4 4v-4.1A4 4 0 0 1 3 13V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5',
  lock: 'M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4',
  paperclip: 'M18 8v8a6 6 0 0 1-12 0V7a4 4 0 0 1 8 0v9a2 2 0 0 1-4 0V8',
  close: 'M6 6l12 12M18 6L6 18',
  chevronDown: 'M5 9l7 7 7-7',
  download: 'M12 4v11M7 11l5 5 5-5M5 20h14',
  file: 'M13 3H6v18h12V8zM13 3v5h5M9 13h6M9 17h4',
  person: 'M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20c1-3.5 3.5-5 7-5s6 1.5 7 5',
  send: 'M12 19V5M6 11l6-6 6 6',
  zoom: 'M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5M8 11h6M11 8v6',
};

/** @param {keyof typeof PATHS} name */
export function createIcon(name) {
  const [svg, path] = ['svg', 'path'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  svg.setAttribute('viewBox', '0 0 24 24');
  svg.setAttribute('aria-hidden', 'true');
  path.setAttribute('d', PATHS[name]);
  svg.append(path);
  return svg;
}
