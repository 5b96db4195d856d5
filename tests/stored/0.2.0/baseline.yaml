version: 1
problems:
- operation: listBooks
  code: 100
  cause: division by zero
