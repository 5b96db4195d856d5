# Starts a kernel, and shuts it down when the file that uses this one ends.
shared: true
variables: {language: python3}
requests:
  - name: start it
    method: POST
    url: '{{base_url}}/api/kernels'
    json: {name: '{{language}}'}
    assertions:
      status: 201
      json: {$.name: '{{language}}'}
    capture: {kernel: $.id}
teardown:
  - name: shut it down
    method: DELETE
    url: '{{base_url}}/api/kernels/{{kernel}}'
    assertions: {status: 204}
