# The API of the tutorial. shop.mjs serves it.
openapi: 3.1.0
info: { title: Shop, version: "1" }
servers: [{ url: "https://api.example.com" }]
security: [{ key: [] }]
paths:
  /me:
    get:
      operationId: getAccount
      summary: Read the account that the key belongs to
      responses:
        "200":
          description: The account
          content:
            application/json:
              schema: { type: object, properties: { id: { type: string } } }
  /orders/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get:
      operationId: getOrder
      summary: Read an order
      responses: { "200": { $ref: "#/components/responses/Order" } }
    patch:
      operationId: updateOrder
      summary: Change an order's note
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, properties: { note: { type: string } } }
      responses: { "200": { $ref: "#/components/responses/Order" } }
  /orders/{id}/refunds:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    post:
      operationId: refundOrder
      summary: Refund an order
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, properties: { amount: { type: number } } }
      responses: { "200": { $ref: "#/components/responses/Order" } }
  /admin/reindex:
    post:
      operationId: reindex
      summary: Rebuild the search index
      responses: { "204": { description: Done } }
components:
  securitySchemes:
    key: { type: http, scheme: bearer }
  responses:
    Order:
      description: The order
      content:
        application/json:
          schema:
            type: object
            properties:
              id: { type: string }
              note: { type: string }
              refunded: { type: number }
              door_code: { type: string }
