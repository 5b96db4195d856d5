method: GET
url: '{{base_url}}/health'
assertions: {status: 200}
