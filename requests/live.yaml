name: Events and messages
requests:
  - name: the job is queued, then done
    method: GET
    url: '{{base_url}}/events'
    stream: {until: event.data.state == "done", timeout_ms: 5000}
    assertions:
      json: {'$[0].data.state': queued}

  - name: the chat gives a message back
    url: '{{base_url}}/chat'
    websocket:
      - send: {json: {say: hello}}
      - receive:
          assertions: {json: {$.say: hello}}
