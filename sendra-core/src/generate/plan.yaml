# The plan that sendra carries. Save it, change it, and hand it back with --campaign.
version: 2

# Each strategy is one way to build requests. The shares add up to 100.
strategies:
  # Requests that are meant to be accepted.
  - name: nominal
    kind: nominal
    share: 45
    # Asked from the top until one has a value. A group draws by weight among its members that have one.
    sources:
      - source: enum # the document's closed list, where it gives one
      - weighted:
          dictionaries: 40 # your --dictionary files
          observed: 20 # what the API has returned or accepted
          random: 20 # invented to fit the schema
          example: 15 # the document's examples
          default: 5 # the document's default

  # Each creation starts a short series about the thing created.
  - name: sequences
    kind: sequences
    share: 15
    sources:
      - source: enum
      - weighted: {dictionaries: 40, observed: 20, random: 20, example: 15, default: 5}

  # An acceptable request with one thing broken, which must be refused.
  - name: mutation
    kind: mutation
    share: 30
    sources:
      - source: enum
      - weighted: {dictionaries: 40, observed: 20, random: 20, example: 15, default: 5}

  # Awkward values from a built-in list. The sources fill what that list cannot.
  - name: fuzzing
    kind: fuzzing
    share: 10
    sources:
      - source: random

# An operation is touched only if it passes every filter that is given.
# operations:
#   methods: [GET, HEAD, OPTIONS, TRACE]
#   only: [listPets, "GET /pets/{id}"]
#   exclude: [deletePet]
