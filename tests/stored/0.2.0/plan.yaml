version: 2
strategies:
  - {name: words, kind: nominal, share: 100, sources: [{source: enum}, {source: dictionaries}, {source: random}]}
operations:
  only: [listBooks]
