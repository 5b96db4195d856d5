version: 2.0.0
name: sendra test
status: PASSED
success: 3
failure: 0
high-risk: 0
medium-risk: 0
low-risk: 0
ignored: 0
total: 3
tests:
- name: list
  status: PASSED
  file: books.yaml
  verdict: passed
  assertions:
  - kind: status_in
    expectation: status is in [2xx]
    passed: true
  - expectation: id is captured
    passed: true
  - expectation: the reply matches its snapshot
    passed: true
- name: read
  status: PASSED
  file: books.yaml
  verdict: passed
  assertions:
  - kind: status_in
    expectation: status is in [2xx]
    passed: true
  - kind: json_path
    expectation: $.id is "{{id | json}}"
    passed: true
  - kind: body_contains
    expectation: body does not contain "password"
    passed: true
- name: GET {{base_url}}/health
  status: PASSED
  file: health.yaml
  verdict: passed
  assertions:
  - kind: status
    expectation: status is 200
    passed: true
