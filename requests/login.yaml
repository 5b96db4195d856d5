# Runs once, before the files that name it under `setup`, and gives them its token.
shared: true
requests:
  - name: log in
    method: POST
    url: '{{base_url}}/sessions'
    json: {user: ada, password: open sesame}
    assertions:
      status: 200
    capture:
      token: $.token
grants:
  auth: {bearer: '{{token}}'}
