openapi: 3.0.3
info: { title: Rooms, version: 1.0 }
servers:
  - url: https://rooms.example/{version}
    variables: { version: { default: v1 } }
paths:
  /rooms:
    get:
      operationId: listRooms
      summary: List meeting rooms
      parameters:
        - $ref: "#/components/parameters/Seats"
        - { name: q, in: query, schema: { type: string } }
        - { name: lights, in: query, schema: { type: string, enum: [on, off] } }
        - { name: tag, in: query, schema: { type: array, items: { type: string } } }
        - { name: floor, in: query, explode: false, schema: { type: array, items: { type: integer } } }
        - { name: wing, in: query, style: pipeDelimited, schema: { type: array } }
        - { name: near, in: query, style: deepObject, explode: true, schema: { type: object } }
      responses:
        200: { description: The rooms }
  /rooms/{room}:
    parameters:
      - { name: room, in: path, required: true, schema: { type: string } }
    get:
      operationId: getRoom
      summary: Show a room
    delete:
      operationId: closeRoom
      summary: Close a meeting room for good
      x-capability-audience: admins
  /rooms/{room}/bookings:
    post:
      operationId: bookRoom
      summary: Book a meeting room
      requestBody:
        required: true
        content:
          application/xml: {}
          application/json:
            schema: { $ref: "#/components/schemas/Booking" }
  /rooms/find:
    post:
      operationId: findRoom
      x-capability-read-only: true
      requestBody:
        content:
          application/x-www-form-urlencoded: {}
  /feedback:
    post:
      operationId: sendFeedback
      requestBody:
        content:
          multipart/form-data: {}
  /internal/rooms:
    get:
      operationId: dumpRooms
      summary: Dump every meeting room
      x-capability-audience: nobody
components:
  parameters:
    Seats: { name: seats, in: query, schema: { type: integer, minimum: 0, exclusiveMinimum: true } }
  schemas:
    Booking:
      type: object
      required: [id, title]
      properties:
        id: { type: string, readOnly: true }
        title: { type: string }
        note: { type: string, nullable: true }
        followUp: { $ref: "#/components/schemas/Booking" }
