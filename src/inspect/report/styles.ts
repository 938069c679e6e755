export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --sunk: #f5f6f8; --line: #e2e5ea; --text: #171b22; --muted: #5a6474; --link: #2456d6;
  --red: #bf2130; --amber: #935500; --violet: #7240cc; --blue: #2456d6; --green: #136f43; --teal: #0b6c78; --grey: #566070;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #171b22; --sunk: #10141a; --line: #2a303b; --text: #e7eaf0; --muted: #9ba5b5; --link: #8ab0ff;
    --red: #ff8b92; --amber: #f2b84f; --violet: #c3a3ff; --blue: #8ab0ff; --green: #62d19b; --teal: #5ccbd9; --grey: #a3adbd;
  }
}
.polluted, .removed { --tone: var(--red); --fill: #e5484d; }
.foreign { --tone: var(--amber); --fill: #f0a020; }
.stale, .mistracked { --tone: var(--violet); --fill: #9466e8; }
.member, .tagged { --tone: var(--blue); --fill: #4c7ef3; }
.allowed, .restored { --tone: var(--green); --fill: #30a46c; }
.load-bearing { --tone: var(--teal); --fill: #1ea5b5; }
.unattributed, .declared, .owner, .protected { --tone: var(--grey); --fill: #98a2b3; }

* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0; }
[hidden] { display: none !important; }
body { background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 14px/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Inter, Roboto, "Noto Sans", Arial, sans-serif; }
code, pre { font: 12.5px/1.55 var(--mono); }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
button, input, select { font: inherit; color: inherit; }
button, summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 1px; }
h2 { font-size: 17px; letter-spacing: -.01em; }
h3 { font-size: 14px; }
h3 .muted { font-weight: 400; font-size: inherit; }
ol, .object ul { list-style: none; }
.muted { color: var(--muted); font-size: 13px; }
.wide { max-width: 1160px; margin: 0 auto; padding: 0 24px; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.empty { padding: 28px 16px; text-align: center; color: var(--muted); }
.left-out { padding: 10px 16px; color: var(--muted); font-size: 13px; }
.scroll { overflow-y: auto; }

.masthead { background: var(--card); border-bottom: 1px solid var(--line); padding: 18px 0 24px; }
.brand { display: flex; flex-wrap: wrap; gap: 6px 8px; align-items: center; font-weight: 600; }
.brand svg { width: 22px; height: 22px; fill: var(--link); }
.brand nav { margin-left: auto; display: flex; gap: 20px; font-weight: 400; }
.brand a { color: var(--muted); }
h1 { margin: 22px 0 12px; font-size: 30px; line-height: 1.2; letter-spacing: -.02em; }
.facts { display: flex; flex-wrap: wrap; gap: 8px 36px; }
.facts dt { color: var(--muted); font-size: 12px; }

section { margin-top: 36px; scroll-margin-top: 16px; }
#summary { margin-top: 24px; display: grid; gap: 14px; }
.section-head { display: flex; flex-wrap: wrap; gap: 0 14px; align-items: baseline; margin-bottom: 12px; }
.section-head p { color: var(--muted); font-size: 13px; }
.tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: 14px; }
.tile { padding: 14px 18px; }
.tile dt { font-weight: 600; font-size: 13px; }
.tile dt::before { content: ""; display: inline-block; width: 8px; height: 8px; margin-right: 8px; border-radius: 50%; background: var(--fill); }
.tile dd { color: var(--muted); font-size: 13px; }
.tile .figure { color: var(--text); font-size: 32px; font-weight: 700; line-height: 1.35; letter-spacing: -.02em; }
.notes { padding: 12px 18px; border-radius: 10px; border: 1px solid #f0a02066; background: #f0a02014; }
.notes h2 { font-size: 13px; color: var(--amber); }
.notes ul { padding-left: 18px; font-size: 13px; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 14px; }
.panel { padding: 16px 18px 10px; }
.panel h2 { font-size: 14px; margin-bottom: 10px; }
.panel .scroll { max-height: 370px; }
.share { display: block; width: 100%; height: 10px; margin-bottom: 10px; border-radius: 5px; }
.share rect { fill: var(--fill); stroke: var(--card); stroke-width: 2px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 6px 0; text-align: left; font-weight: 400; }
tr + tr { border-top: 1px solid var(--line); }
th { padding-right: 12px; }
.number { padding-left: 12px; text-align: right; font-weight: 600; white-space: nowrap; font-variant-numeric: tabular-nums; }
.badges { display: flex; flex-wrap: wrap; gap: 4px; justify-content: flex-end; }
.badge { display: inline-block; padding: 1px 9px; border: 0; border-radius: 11px; font-size: 12px; line-height: 20px; font-weight: 500;
  white-space: nowrap; color: var(--tone); background: color-mix(in srgb, var(--fill) 14%, transparent); }
button.badge:hover { box-shadow: inset 0 0 0 1px var(--fill); }

.filters { position: sticky; top: 0; z-index: 1; display: flex; gap: 8px; margin-top: -8px; padding: 8px 0 12px; background: var(--page); }
.filters > * { height: 36px; padding: 0 12px; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.filters input { flex: 1; }
.filters select { width: 190px; }
.object, .remedy { margin-bottom: 12px; }
.object header { display: flex; flex-wrap: wrap; gap: 0 16px; justify-content: space-between; align-items: baseline; padding: 10px 18px; }
.key { display: grid; grid-template-columns: 96px 1fr 1fr; gap: 4px 16px; padding: 10px 18px; border-top: 1px solid var(--line); }
.name { font-weight: 600; }
.value { display: block; width: fit-content; margin: 2px 0; padding: 1px 6px; border-radius: 4px; background: var(--sunk); white-space: pre-wrap; }
.place { padding: 0 6px; border: 1px solid var(--line); border-radius: 4px; color: var(--muted); font-size: 12px; white-space: nowrap; }
.outcome { display: inline-block; }
.outcome::first-letter, .remedy h3::first-letter { text-transform: uppercase; }

.remedy { display: grid; grid-template-columns: 26px 1fr; gap: 14px; padding: 16px 18px; scroll-margin-top: 16px; }
.remedy:target { border-color: var(--link); }
.ordinal { height: 26px; border-radius: 50%; background: #4c7ef324; color: var(--blue); font-size: 12px; line-height: 26px; font-weight: 700; text-align: center; }
.advice { margin: 8px 0 2px; max-width: 100ch; }
.paste { display: flex; align-items: flex-start; margin-top: 10px; border: 1px solid var(--line); border-radius: 8px; background: var(--sunk); }
pre { flex: 1; padding: 10px 14px; overflow-x: auto; }
.copy { flex: none; margin: 8px; padding: 2px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--card); font-size: 12px; }
summary { margin-top: 8px; color: var(--link); font-size: 13px; }

figure { padding: 18px 18px 12px; }
figure svg { display: block; width: 100%; height: 64px; margin-bottom: 6px; }
figcaption { display: flex; gap: 16px; justify-content: space-between; }
.busy { fill: #4c7ef3; }
.idle { fill: var(--line); }
.changes { max-height: 460px; }
.change { display: grid; grid-template-columns: 150px 76px 2fr 3fr; gap: 2px 14px; align-items: baseline; padding: 9px 18px; border-top: 1px solid var(--line); }
footer.wide { padding-top: 28px; padding-bottom: 36px; }

@media (max-width: 820px) {
  .wide { padding: 0 14px; }
  h1 { font-size: 24px; }
  .brand nav { width: 100%; }
  .facts { gap: 8px 24px; }
  .tiles { grid-template-columns: 1fr 1fr; gap: 10px; }
  .tile, .key, .change, .remedy, .object header { padding-inline: 14px; }
  .pair, .key, .remedy { grid-template-columns: 1fr; }
  .filters { position: static; flex-wrap: wrap; }
  .filters input { flex: 1 0 100%; font-size: 16px; }
  .filters > * { padding: 0 8px; }
  .filters select { flex: 1 1 0; }
  .remedy { gap: 8px; }
  .ordinal { width: 26px; }
  .paste { flex-direction: column; }
  pre { width: 100%; }
  .copy { margin-top: 0; }
  .change { grid-template-columns: auto 1fr; }
  .change > :nth-child(n + 3) { grid-column: 1 / -1; }
}
@media print {
  body { background: none; }
  nav, .filters, .copy { display: none; }
  .changes, .panel .scroll { max-height: none; }
  .key, .change, .paste { break-inside: avoid; }
  pre { white-space: pre-wrap; }
}
`;
