import { TIMELINE_STYLES } from './timelines.ts';

export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --sunk: #f5f6f8; --line: #dfe3e9; --text: #171b22; --muted: #56606f; --link: #2456d6;
  --red: #b81d2c; --orange: #a84400; --amber: #855400; --violet: #6b3bc2; --blue: #2456d6; --green: #136f43; --teal: #0b6c78; --grey: #566070;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #171b22; --sunk: #10141a; --line: #2c333e; --text: #e7eaf0; --muted: #9ba5b5; --link: #8ab0ff;
    --red: #ff8b92; --orange: #ffa566; --amber: #e8c060; --violet: #c3a3ff; --blue: #8ab0ff; --green: #62d19b; --teal: #5ccbd9; --grey: #a3adbd;
  }
}
.recreate, .tile.risk, .polluted, .removed { --tone: var(--red); }
.restart, .lost { --tone: var(--orange); }
.fight, .conflict, .foreign, .unknown { --tone: var(--amber); }
.drift, .tile.mild, .stale, .mistracked { --tone: var(--violet); }
.member, .tagged, .tile.look { --tone: var(--blue); }
.allowed, .restored, .tile.fine { --tone: var(--green); }
.load-bearing { --tone: var(--teal); }
.unattributed, .declared, .owner, .protected { --tone: var(--grey); }

* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0; }
[hidden], :root:not(.js) :is(.scripted, .copy) { display: none !important; }
body { background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 14px/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Inter, Roboto, "Noto Sans", "Liberation Sans", Arial, sans-serif; }
code, pre { font: 12.5px/1.55 var(--mono); }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
button, input, select { font: inherit; color: inherit; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
button, summary { cursor: pointer; }
button:hover { border-color: var(--link); }
:focus-visible { outline: 2px solid var(--link); outline-offset: -1px; }
section:focus-visible { outline: 0; }
section:focus-visible h2 { outline: 2px solid var(--link); outline-offset: 3px; border-radius: 2px; }
h2 { font-size: 17px; letter-spacing: -.01em; }
h3 { font-size: 14px; }
ol, ul { list-style: none; }
.muted { color: var(--muted); font-size: 13px; font-weight: 400; }
.wide { max-width: 1200px; margin: 0 auto; padding: 0 24px; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.badge { display: inline-block; padding: 0 8px; border-radius: 10px; font-size: 12px; line-height: 20px; font-weight: 500;
  white-space: nowrap; color: var(--tone); background: color-mix(in srgb, var(--tone) 11%, transparent); }
.badge.effect { border-radius: 5px; font-weight: 700; color: var(--card); background: var(--tone); print-color-adjust: exact; }
.notice { padding: 8px 16px; border-radius: 8px; border: 1px solid #f0a02066; background: #f0a02014; font-size: 13px; }
ul.notice { padding-left: 32px; list-style: disc; max-height: 220px; overflow-y: auto; }
.value { display: block; width: fit-content; margin: 2px 0; padding: 1px 6px; border-radius: 4px; background: var(--sunk); white-space: pre-wrap; }
section { margin-top: 26px; scroll-margin-top: 16px; }
.section-head { display: flex; flex-wrap: wrap; gap: 0 14px; align-items: baseline; margin-bottom: 10px; }
footer.wide { padding-top: 28px; padding-bottom: 36px; }

.masthead { background: var(--card); border-bottom: 1px solid var(--line); padding: 14px 0 16px; }
.masthead .notice { margin-top: 10px; }
.brand { display: flex; flex-wrap: wrap; gap: 6px 8px; align-items: center; font-weight: 600; }
.brand svg { width: 22px; height: 22px; fill: var(--link); }
.brand nav { margin-left: auto; display: flex; gap: 18px; font-weight: 400; }
h1 { margin: 12px 0 6px; font-size: 28px; line-height: 1.2; letter-spacing: -.02em; }
.facts { display: flex; flex-wrap: wrap; gap: 0 24px; font-size: 13px; }
.facts dt { display: inline; color: var(--muted); }
.facts dd { display: inline; }

.causes, #rows { overflow: clip; }
.cause { display: grid; grid-template-columns: 3fr 4fr 4fr; gap: 8px 24px; padding: 14px 18px; box-shadow: inset 4px 0 var(--tone, var(--line)); }
.cause + .cause { border-top: 1px solid var(--line); }
.cause ul { margin-top: 4px; }
.cause h3 { color: var(--muted); font-weight: 400; }
.cause h3 b { color: var(--text); }
.tiles { display: flex; flex-wrap: wrap; gap: 6px; margin-bottom: 10px; }
.tile { display: block; padding: 3px 12px; color: inherit; font-size: 13px; }
.among { display: flex; flex-wrap: wrap; gap: 0 14px; margin-bottom: 10px; }
.tile:hover { border-color: var(--link); text-decoration: none; }
.tile b { margin-right: 2px; color: var(--tone); font-size: 17px; }

#filters { display: grid; grid-template-columns: 3fr repeat(4, 2fr); gap: 8px; }
#filters > * { height: 36px; padding: 0 10px; }
#filters ::placeholder { color: var(--muted); }
@media screen { #objects.narrowed { min-height: 95vh; } }
#state { display: flex; flex-wrap: wrap; gap: 2px 16px; align-items: baseline; margin: 8px 0; font-size: 13px; }
#more { width: 100%; margin-top: 10px; padding: 9px; color: var(--link); }
@media screen { .js .object:not(.shown) { display: none; } }
/* With the browser's own way to close a row, Chromium takes twice as long to filter a large page. */
.js .object::details-content { content-visibility: visible; }
.js .object:not([open])::details-content { display: none; }
.object { margin-top: -1px; border-top: 1px solid var(--line); }
summary { position: relative; display: grid; grid-template-columns: 110px 4fr 5fr; gap: 2px 14px; align-items: baseline;
  padding: 9px 18px 9px 36px; list-style: none; scroll-margin-top: 16px; }
summary::-webkit-details-marker { display: none; }
summary::before { content: ""; position: absolute; left: 16px; top: 16px; width: 6px; height: 6px; border: solid var(--muted); border-width: 0 2px 2px 0; rotate: -45deg; }
[open] > summary::before { top: 14px; rotate: 45deg; }
summary:hover, [open] > summary { background: color-mix(in srgb, var(--link) 6%, transparent); }
summary:focus-visible { outline-offset: -2px; }
:root:not(.js) summary:target { box-shadow: inset 4px 0 var(--link); }
.badges { display: flex; flex-wrap: wrap; gap: 3px; }
.body { padding: 0 18px 16px 36px; }
.about { display: flex; flex-wrap: wrap; gap: 0 16px; justify-content: space-between; padding: 8px 0; }
.keys > li { display: grid; grid-template-columns: 3fr 4fr 3fr; gap: 6px 24px; padding: 9px 0; border-top: 1px solid var(--line); }
.both { grid-column: 2 / -1; }
time { display: inline-block; }
.name { font-weight: 600; }
.place { padding: 0 6px; border: 1px solid var(--line); border-radius: 4px; color: var(--muted); font-size: 12px; white-space: nowrap; }
h3.kept { margin: 14px 0 6px; color: var(--muted); font-size: 13px; }
.fix { padding-top: 10px; border-top: 1px solid var(--line); }
.fix h3 .muted { margin-left: 8px; }
.fix ol { padding-left: 22px; list-style: decimal; }
.fix li { margin-top: 6px; }
.fix li > p { max-width: 110ch; }
.paste { margin: 10px 0 4px; border: 1px solid var(--line); border-radius: 8px; background: var(--sunk); }
.paste > p { display: flex; gap: 12px; align-items: center; justify-content: space-between; padding: 5px 6px 5px 12px; border-bottom: 1px solid var(--line); color: var(--muted); font-size: 12px; }
pre { padding: 9px 12px; white-space: pre-wrap; }
.copy { flex: none; padding: 3px 10px; border-radius: 6px; color: var(--link); font-weight: 600; }

figure { padding: 18px 18px 12px; }
figure svg { display: block; width: 100%; height: 48px; margin-bottom: 6px; }
figcaption { display: flex; gap: 16px; justify-content: space-between; }
.busy { fill: var(--link); }
.idle { fill: var(--line); }
.changes { max-height: 460px; overflow-y: auto; }
.change { display: grid; grid-template-columns: 150px 76px 2fr 3fr; gap: 2px 14px; align-items: baseline; padding: 9px 18px; border-top: 1px solid var(--line); }
.change h3 { font-weight: 400; }

${TIMELINE_STYLES}
@media screen and (max-width: 820px) {
  .wide { padding: 0 12px; }
  h1 { font-size: 22px; }
  section { margin-top: 18px; }
  .brand nav { gap: 12px; font-size: 13px; }
  .facts { gap: 0 14px; font-size: 12px; }
  .cause, .keys > li { grid-template-columns: 1fr; }
  .tile { padding: 3px 8px; font-size: 12px; }
  .tile b { font-size: 14px; }
  #filters { grid-template-columns: 1fr 1fr; }
  #filters input { grid-column: 1 / -1; font-size: 16px; }
  summary { grid-template-columns: 1fr; padding: 9px 12px 9px 30px; }
  summary::before { left: 12px; }
  .body { padding: 0 12px 14px; }
  .both { grid-column: auto; }
  .fix h3 .muted { display: block; margin: 0; }
  .paste { margin-left: -22px; }
  pre { white-space: pre; overflow-x: auto; }
  .copy { padding-block: 8px; }
  .change { grid-template-columns: auto 1fr; padding-inline: 12px; }
  .change > :nth-child(n + 3) { grid-column: 1 / -1; }
}
@media print {
  :root { color-scheme: light; }
  body { background: none; zoom: .8; }
  .wide { max-width: none; padding: 0; }
  nav, #filters, #more, #state a, .about a, .copy, summary::before { display: none !important; }
  .js .object:not([data-print]) { display: none; }
  .object:not(.fine)::details-content { display: block !important; content-visibility: visible; }
  .changes, ul.notice { max-height: none; }
  .causes, #rows { overflow: visible; }
  .cause, .keys > li, .change, .paste, .tiles { break-inside: avoid; }
  summary, .section-head, #state, .about, h3 { break-after: avoid; }
  summary, .body { padding-left: 18px; }
  .object:not(.fine) > summary { background: var(--sunk); print-color-adjust: exact; }
}
`;
