version: 1
name: words
keyedBy: operationAndParameter
values:
  listBooks:
    limit: [0, 1]
