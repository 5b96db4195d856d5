name: Issues, page by page
setup: login.yaml
variables:
  name: backlog-{{$random}}
  started: '{{ now() - seconds(5) }}'
  page: 1
  seen: []
requests:
  - name: create a repository
    method: POST
    url: '{{base_url}}/user/repos'
    json: {name: '{{name}}'}
    assertions: {status: 201}
    capture: {repository: $.full_name}

  - name: open issue {{n}}
    for_each: {n: [1, 2, 3, 4, 5, 6, 7]}
    method: POST
    url: '{{base_url}}/repos/{{repository}}/issues'
    json:
      title: 'Call {{ fake_name(n) }}'
      due_date: '{{ now() + days(n) }}'
    assertions:
      status: 201
      json:
        $.number: '{{n | json}}'
        $.created_at: {greater_than: '{{started}}', less_than: '{{ now() + minutes(1) }}'}
      expect:
        - date(json.due_date) > date(json.created_at)

  - name: every page
    method: GET
    url: '{{base_url}}/repos/{{repository}}/issues'
    query: {page: '{{page}}', limit: 3}
    assertions:
      status: 200
      json_count: {'$[*]': {less_than_or_equal: 3}}
    set:
      page: page + 1
      seen: seen + json
    repeat_while: (headers.link ?? "").contains(`rel="next"`)
    max_rounds: 5

  - name: the pages held each issue once, the newest first
    method: GET
    url: '{{base_url}}/repos/{{repository}}'
    assertions:
      expect:
        - seen.len() == json.open_issues_count
        - seen.map(|issue| issue.number) == [7, 6, 5, 4, 3, 2, 1]
        - date(seen[0].due_date) - date(seen[6].due_date) >= days(6)

teardown:
  - name: delete the repository
    method: DELETE
    url: '{{base_url}}/repos/{{repository}}'
    assertions: {status: 204}
