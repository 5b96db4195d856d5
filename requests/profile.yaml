setup: login.yaml
requests:
  - name: the profile is the caller's
    method: GET
    url: '{{base_url}}/profile'
    assertions:
      json:
        $.user: ada

  - name: a stranger has no profile
    method: GET
    url: '{{base_url}}/profile'
    auth: none
    assertions:
      status: 401
