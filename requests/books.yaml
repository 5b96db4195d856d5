name: Reading books
defaults:
  assertions:
    status: 200
requests:
  - name: list the first two books
    method: GET
    url: '{{base_url}}/books'
    query: {limit: 2}
    assertions:
      json:
        $: {length: 2}
      json_each:
        $[*].year: {less_than: 1900}
    capture:
      first: $[0].id

  - name: read the first book
    method: GET
    url: '{{base_url}}/books/{{first | url}}'
    assertions:
      json_includes:
        $: {id: '{{first | json}}', title: Middlemarch}

  - name: a limit that is too high is refused
    method: GET
    url: '{{base_url}}/books?limit=51'
    assertions:
      status: 400
      json_type:
        $.error: string
