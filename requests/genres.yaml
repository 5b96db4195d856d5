# Runs once for each row of genres.csv.
name: each genre has its classic
data: genres.csv
method: GET
url: '{{base_url}}/books'
query: {genre: '{{genre}}', limit: 1}
assertions:
  json:
    $[0].title: '{{title}}'
    $[0].year: '{{year | json}}'
