name: A book from start to end
tags: [writes]
variables:
  title: Notes on {{$random}}
requests:
  - name: create a book
    method: POST
    url: '{{base_url}}/books'
    json: {title: '{{title}}', genre: fiction}
    assertions:
      status: 201
    capture:
      book: $.id

  - name: review it
    method: POST
    url: '{{base_url}}/books/{{book}}/reviews'
    json: {stars: 5}
    assertions:
      status: 201

  - name: the review is listed
    needs: [review it]
    method: GET
    url: '{{base_url}}/books/{{book}}/reviews'
    poll: {timeout_ms: 2000}
    assertions:
      json_count:
        $[?@.stars == 5]: 1

# Teardown runs even if a request above failed.
teardown:
  - name: delete the book
    needs: [create a book]
    method: DELETE
    url: '{{base_url}}/books/{{book}}'
    assertions:
      status: 204
