openapi: 3.0.3
info:
  title: Gate Relay's door
  description: Any agent asks a person's approval of one call, and polls for the answer. See ask.md.
  version: "1"
security:
  - key: []

paths:
  /ask:
    get:
      operationId: identify
      summary: Tell whose key this is
      responses:
        "200":
          description: The key is known.
          content:
            application/json:
              schema:
                type: object
                required: [agent]
                additionalProperties: false
                properties:
                  agent: {type: string}
        "401": {$ref: "#/components/responses/UnknownKey"}
        "503": {$ref: "#/components/responses/Unavailable"}
    post:
      operationId: ask
      summary: Ask a question
      description: Answers within 5 seconds, once the question is decided or on its way to chat.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Question"}
      responses:
        "200": {$ref: "#/components/responses/Answer"}
        "400": {$ref: "#/components/responses/BadInput"}
        "401": {$ref: "#/components/responses/UnknownKey"}
        "408":
          description: The body took over 3 seconds to arrive.
          content: &problem
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "409":
          description: The id belongs to another call, or to an approved one whose time is over.
          content: *problem
        "413":
          description: The body is over 1 MiB.
          content: *problem
        "424":
          description: Nobody could be asked. Asking again takes a new id.
          content: *problem
        "429":
          description: Too many questions are open. The id is still unused.
          content: *problem
        "503": {$ref: "#/components/responses/Unavailable"}

  /ask/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    get:
      operationId: wait
      summary: Wait for the answer
      parameters:
        - name: wait
          in: query
          description: How many seconds to wait for it. More than 20 counts as 20.
          schema: {type: integer, minimum: 0, default: 20}
      responses: &aboutOneQuestion
        "200": {$ref: "#/components/responses/Answer"}
        "400": {$ref: "#/components/responses/BadInput"}
        "401": {$ref: "#/components/responses/UnknownKey"}
        "404":
          description: This agent has no question with that id.
          content: *problem
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: withdraw
      summary: Withdraw the question
      description: One that has already closed keeps its answer.
      parameters:
        - name: cause
          in: query
          description: The two about the terminal also correct the record of a question that closed without an approval.
          schema: {type: string, enum: [cancelled, answered_at_terminal, ran_at_terminal], default: cancelled}
      responses: *aboutOneQuestion

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: From `relay key NAME`.}

  responses:
    Answer:
      description: How the question stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Answer"}
    BadInput:
      description: The detail names the field. Nothing was stored.
      content: *problem
    UnknownKey:
      description: The key is missing, unknown or revoked.
      content: *problem
    Unavailable:
      description: The relay is stopping, starting or without its database. Make the same call again.
      content: *problem

  schemas:
    ID:
      type: string
      description: The caller's own name for one question, never used for another.
      pattern: '^\.*[A-Za-z0-9_:~-][A-Za-z0-9._:~-]*$'
      maxLength: 128
    Question:
      type: object
      description: Lengths are in bytes of UTF-8.
      required: [tool, arguments]
      additionalProperties: false
      properties:
        tool: {type: string, minLength: 1, maxLength: 255}
        arguments: {type: object, additionalProperties: true}
        id: {$ref: "#/components/schemas/ID"}
        run: {type: string, maxLength: 255, description: The session that makes the call.}
        directory: {type: string, maxLength: 4096, description: Where the call would run.}
        purpose: {type: string, maxLength: 4096, description: "The agent's own claim, which is no part of the call."}
        timeout:
          description: How long people have to decide. An hour by default.
          oneOf:
            - {type: number, minimum: 1, maximum: 604800, description: Seconds}
            - {$ref: "#/components/schemas/Duration"}
        lease:
          description: Withdraws the question once nobody has polled for this long. None by default.
          oneOf:
            - {type: number, minimum: 2, maximum: 604800, description: Seconds}
            - {$ref: "#/components/schemas/Duration"}
        can_stop: {type: boolean, default: false, description: Offers "Stop the run".}
    Duration: {type: string, description: "With a unit: s, m, h or d.", example: 5m}
    Answer:
      type: object
      required: [id, state]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/ID"}
        state:
          type: string
          description: Only approved lets the call go ahead. All but waiting are final.
          enum: [waiting, approved, denied, stopped, expired, withdrawn]
        by: {type: string, description: "The people who decided, or rule:, grant: or block: and a name."}
        reason: {type: string, description: Why the call may not go ahead.}
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
