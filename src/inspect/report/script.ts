/** Runs in the reader's browser. It only hides and shows what the page already holds. */
export const SCRIPT = `
const one = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const textOf = (element) => element.textContent.toLowerCase();
const [search, verdict, writer] = ['search', 'verdict', 'writer'].map(one);

const objects = all('.object').map((card) => ({
  card,
  rows: all('.key', card).map((row) => ({
    row,
    text: [card.querySelector('header'), row.querySelector('.searched')].map(textOf).join(' '),
  })),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\\s+/);
  const matches = ({ dataset }, text) =>
    words.every((word) => text.includes(word)) &&
    (writer.value === '' || dataset.writers.split(' ').includes(writer.value));
  const hasVerdict = ({ dataset }) =>
    verdict.value === 'attention' ? 'attention' in dataset : ['', dataset.verdict].includes(verdict.value);

  for (const { card, rows } of objects) {
    for (const { row, text } of rows) row.hidden = !(hasVerdict(row) && matches(row, text));
    card.hidden = rows.every(({ row }) => row.hidden);
  }
  const shown = all('.key:not([hidden])');
  const narrowed = search.value !== '' || writer.value !== '' || !['', 'attention'].includes(verdict.value);
  const fixes = new Set(shown.map(({ dataset }) => dataset.fix));
  for (const card of all('.remedy')) card.hidden = narrowed && !fixes.has(card.dataset.number);
  for (const change of all('.change')) change.hidden = !matches(change, textOf(change));
  one('no-match').hidden = shown.length > 0;
  one('showing').textContent = 'Showing ' + shown.length + ' of ' + all('.key').length + ' keys';
}

function show(wanted, by) {
  [search.value, verdict.value, writer.value] = ['', wanted, by];
  filter();
}

if (search) {
  one('filters').hidden = false;
  one('filters').addEventListener('input', filter);
  one('show-all').addEventListener('click', () => show('', ''));
  for (const button of all('[data-show]')) {
    button.addEventListener('click', () => {
      show(button.dataset.show, button.dataset.by);
      one('objects').scrollIntoView();
    });
  }
  filter();
}

for (const button of all('.copy')) {
  const text = button.previousElementSibling;
  button.hidden = false;
  button.addEventListener('click', async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = 'Copied';
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(text);
      button.textContent = 'Selected';
    }
    setTimeout(() => (button.textContent = 'Copy'), 2000);
  });
}
`;
