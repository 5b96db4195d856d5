name: the library says when it opens
method: GET
url: '{{base_url}}/about'
assertions:
  status_in: [2xx]
  json:
    $.opens: {matches: '^\d\d:\d\d$'}
  not:
    body_contains: error
