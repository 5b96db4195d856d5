# The smallest useful file: one request, and what its reply must be like.
name: the library is up
method: GET
url: '{{base_url}}/health'
assertions:
  status: 200
  headers:
    content-type: application/json
  json:
    $.status: ok
