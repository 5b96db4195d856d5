name: An issue from start to end
setup: login.yaml
variables:
  name: notes-{{$random}}
defaults:
  assertions: {status_in: [2xx]}
requests:
  - name: create a repository
    method: POST
    url: '{{base_url}}/user/repos'
    json: {name: '{{name}}', auto_init: true}
    assertions:
      json: {$.owner.login: '{{owner}}'}
    capture: {repository: $.full_name}

  - name: open an issue
    method: POST
    url: '{{base_url}}/repos/{{repository}}/issues'
    json: {title: The kettle leaks}
    assertions:
      json_includes: {$: {state: open, title: The kettle leaks}}
    capture: {issue: $.number}

  - name: comment on it
    method: POST
    url: '{{base_url}}/repos/{{repository}}/issues/{{issue}}/comments'
    json: {body: So does the teapot}
    assertions: {status: 201}

  # Gitea indexes issues in the background.
  - name: the search finds it
    needs: [comment on it]
    method: GET
    url: '{{base_url}}/repos/{{repository}}/issues'
    query: {q: kettle}
    poll: {timeout_ms: 20000}
    assertions:
      json:
        $[0].number: '{{issue | json}}'
        $[0].comments: 1

teardown:
  - name: delete the repository
    method: DELETE
    url: '{{base_url}}/repos/{{repository}}'
    assertions: {status: 204}
