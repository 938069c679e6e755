const REQUIREMENTS = [
  {
    says: 'the writer writes',
    appliesTo: () => true,
    holds: ({ writes }) => writes.writer > 0,
  },
  {
    says: 'with no defence, the owner recreates or patches',
    appliesTo: ({ defence }) => defence.id === 'none',
    holds: ({ owner, recreations, writes }) => (owner.id === 'strimzi' ? writes.owner > 0 : recreations > 0),
  },
  {
    says: 'prevention gives no recreation, no revision and no watch event',
    appliesTo: ({ defence }) => ['prevent', 'policy'].includes(defence.id),
    holds: ({ recreations, revisions, events }) => recreations + revisions + events === 0,
  },
  {
    says: 'a tag that is in force leaves the owner nothing to do',
    appliesTo: ({ defence, owner, writer }) =>
      defence.id === 'tag' && owner.hasSetting && (!writer.inTemplate || owner.id === 'zalando'),
    holds: ({ recreations, writes }) => recreations + writes.owner === 0,
  },
  {
    says: 'removal beats a periodic owner to a one-off key',
    appliesTo: ({ defence, owner, writer }) =>
      ['hold', 'persist'].includes(defence.id) && owner.periodic && writer.id === 'once',
    holds: ({ recreations, writes }) => recreations + writes.owner === 0,
  },
];

/** One line for each required result that a cell does not show. */
export function unmet(cells) {
  return REQUIREMENTS.flatMap(({ says, appliesTo, holds }) =>
    cells
      .filter((cell) => appliesTo(cell) && !holds(cell))
      .map(
        ({ writer, owner, defence }) =>
          `Not met: ${says} (writer "${writer.name}", owner "${owner.id}", defence "${defence.name}").`,
      ),
  );
}
