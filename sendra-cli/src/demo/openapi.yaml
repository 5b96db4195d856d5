openapi: 3.0.3
info: {title: The demo library, version: '1'}
paths:
  /health:
    get:
      operationId: getHealth
      responses:
        '200': {$ref: '#/components/responses/Anything'}
  /about:
    get:
      operationId: getAbout
      responses:
        '200': {$ref: '#/components/responses/Anything'}
  /sessions:
    post:
      operationId: logIn
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user, password]
              properties:
                user: {type: string, minLength: 1, maxLength: 40, example: ada}
                password: {type: string, minLength: 1, maxLength: 40, example: open sesame}
      responses:
        '200': {$ref: '#/components/responses/Anything'}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
  /profile:
    get:
      operationId: getProfile
      security: [{session: []}]
      responses:
        '200': {$ref: '#/components/responses/Anything'}
        '401': {$ref: '#/components/responses/Error'}
  /statistics:
    get:
      operationId: getStatistics
      responses:
        '200':
          description: How many books there are
          content:
            application/json:
              schema:
                type: object
                required: [books]
                properties:
                  books: {type: integer}
  /export:
    get:
      operationId: exportBooks
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [json, csv, pdf]}}
      responses:
        '200': {$ref: '#/components/responses/Anything'}
        '400': {$ref: '#/components/responses/Error'}
  /books:
    get:
      operationId: listBooks
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 50}}
        - {name: genre, in: query, schema: {$ref: '#/components/schemas/Genre'}}
      responses:
        '200':
          description: The first books
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Book'}}
        '400': {$ref: '#/components/responses/Error'}
    post:
      operationId: createBook
      requestBody: {$ref: '#/components/requestBodies/Book'}
      responses:
        '201': {$ref: '#/components/responses/Book'}
        '400': {$ref: '#/components/responses/Error'}
  /books/{bookId}:
    parameters: [{$ref: '#/components/parameters/bookId'}]
    get:
      operationId: getBook
      responses:
        '200': {$ref: '#/components/responses/Book'}
        4XX: {$ref: '#/components/responses/Error'}
    put:
      operationId: replaceBook
      requestBody: {$ref: '#/components/requestBodies/Book'}
      responses:
        '200': {$ref: '#/components/responses/Book'}
        4XX: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteBook
      responses:
        '204': {description: Deleted}
        4XX: {$ref: '#/components/responses/Error'}
  /books/{bookId}/reviews:
    parameters: [{$ref: '#/components/parameters/bookId'}]
    get:
      operationId: listReviews
      responses:
        '200':
          description: The first reviews
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Review'}}
        4XX: {$ref: '#/components/responses/Error'}
    post:
      operationId: createReview
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [stars]
              properties:
                stars: {type: integer, minimum: 1, maximum: 5}
      responses:
        '201': {$ref: '#/components/responses/Review'}
        4XX: {$ref: '#/components/responses/Error'}
  /books/{bookId}/reviews/{reviewId}:
    parameters:
      - {$ref: '#/components/parameters/bookId'}
      - {name: reviewId, in: path, required: true, schema: {type: integer}}
    get:
      operationId: getReview
      responses:
        '200': {$ref: '#/components/responses/Review'}
        4XX: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteReview
      responses:
        '204': {description: Deleted}
        4XX: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    session: {type: http, scheme: bearer}
  parameters:
    bookId: {name: bookId, in: path, required: true, schema: {type: integer}}
  requestBodies:
    Book:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [title, genre]
            properties:
              title: {type: string, minLength: 1, maxLength: 40}
              genre: {$ref: '#/components/schemas/Genre'}
              year: {type: integer, minimum: 1450, maximum: 2100}
  responses:
    Anything:
      description: An object
      content:
        application/json:
          schema: {type: object}
    Book:
      description: One book
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Book'}
    Review:
      description: One review
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Review'}
    Error:
      description: A refusal
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string}
  schemas:
    Genre: {type: string, enum: [fiction, history, poetry]}
    Book:
      type: object
      required: [id, title, genre]
      properties:
        id: {type: integer}
        title: {type: string}
        genre: {$ref: '#/components/schemas/Genre'}
        year: {type: integer}
    Review:
      type: object
      required: [id, stars]
      properties:
        id: {type: integer}
        stars: {type: integer, minimum: 1, maximum: 5}
