# A suite for Jupyter Server. Run it with:
#   sendra test tests/examples/jupyter --url http://127.0.0.1:8888 --var 'token=${JUPYTER_TOKEN}'
name: A kernel runs code
variables:
  request_id: '{{$uuid}}'
defaults:
  headers: {Authorization: 'token {{token}}'}
requests:
  - name: a kernel
    use: kernel.yaml

  - name: it multiplies
    url: '{{base_url}}/api/kernels/{{kernel}}/channels'
    timeout_ms: 60000
    websocket:
      - send:
          json:
            channel: shell
            header: {msg_id: '{{request_id}}', msg_type: execute_request, session: '{{$uuid}}', username: '', version: '5.3'}
            parent_header: {}
            metadata: {}
            content: {code: 6 * 7, silent: false}
      - receive:
          until: json.msg_type == "execute_result"
          timeout_ms: 60000
          assertions:
            json:
              $.parent_header.msg_id: '{{request_id}}'
              $.content.data['text/plain']: '42'
          capture: {answered_at: $.header.date}
      - receive:
          until: json.content.execution_state == "idle" && json.parent_header.msg_id == request_id

  - name: it is idle again
    method: GET
    url: '{{base_url}}/api/kernels/{{kernel}}'
    poll: {timeout_ms: 10000, give_up_when: json.execution_state == "dead"}
    assertions:
      json:
        $.execution_state: idle
        $.last_activity: {greater_than_or_equal: '{{answered_at}}'}

  - name: nobody gets in without the token
    url: '{{base_url}}/api/kernels/{{kernel}}/channels'
    auth: none
    websocket: []
    assertions: {status: 403}
