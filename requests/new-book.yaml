# Another file runs this one with `use`, and gets a book that is deleted when that file ends.
shared: true
variables:
  title: 'The life of {{ fake_name() }}'
requests:
  - name: add it
    method: POST
    url: '{{base_url}}/books'
    json: {title: '{{title}}', genre: fiction, year: 1817}
    assertions: {status: 201}
    capture: {book: $}
teardown:
  - name: delete it
    needs: add it
    method: DELETE
    url: '{{base_url}}/books/{{ book.id }}'
    assertions: {status_in: [2xx]}
