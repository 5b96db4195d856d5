# A suite for Gitea. Run it with:
#   sendra test tests/examples/gitea --url http://localhost:3000/api/v1 --var 'token=${GITEA_TOKEN}'
shared: true
requests:
  - name: the token belongs to a user
    method: GET
    url: '{{base_url}}/user'
    auth: {bearer: '{{token}}'}
    assertions: {status: 200}
    capture: {owner: $.login}
grants:
  auth: {bearer: '{{token}}'}
