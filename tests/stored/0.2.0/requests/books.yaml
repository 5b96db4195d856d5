name: Books
defaults:
  assertions: {status_in: [2xx]}
requests:
  - name: list
    method: GET
    url: '{{base_url}}/books'
    query: {limit: 1}
    capture: {id: '$[0].id'}
    snapshot: true
  - name: read
    method: GET
    url: '{{base_url}}/books/{{id | url}}'
    assertions:
      json: {$.id: '{{id | json}}'}
      not: {body_contains: password}
