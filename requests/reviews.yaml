name: Reviews add up
tags: writes
variables:
  given: []
requests:
  - name: a book
    use: new-book.yaml
    with: {title: Persuasion}

  - name: give it {{stars}} stars
    description: Each review is stored as it was given.
    for_each: {stars: [5, 0, 3]}
    when: stars > 0
    method: POST
    url: '{{base_url}}/books/{{ book.id }}/reviews'
    json: {stars: '{{stars | json}}'}
    retry: {count: 2, on_status: [429, 503]}
    assertions:
      status: 201
    set: {given: 'given + [stars]'}

  - name: all of them are listed
    method: GET
    url: '{{base_url}}/books/{{ book.id }}/reviews'
    timeout_ms: 5000
    poll: {timeout_ms: 2000, give_up_when: status >= 500}
    assertions:
      expect:
        - sorted(json.map(|review| review.stars)) == sorted(given)
    capture: {reviews: {all: '$[*].id'}}

  - name: delete the reviews one by one
    method: DELETE
    url: '{{base_url}}/books/{{ book.id }}/reviews/{{ reviews[0] }}'
    assertions: {status_in: [2xx]}
    set: {reviews: reviews.extract(1)}
    repeat_while: reviews.len() > 0
    max_rounds: 10
