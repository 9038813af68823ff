openapi: 3.1.0
info: { title: Shop, version: '1' }
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Lists the orders.
      parameters:
        - { name: status, in: query, schema: { enum: [paid, returned] } }
      responses:
        200:
          description: The orders.
          content:
            application/json:
              schema: { type: array, items: { $ref: '#/components/schemas/Order' } }
              example:
                - { id: A-17, total: 25, status: returned }
                - { id: A-18, total: 250, status: returned }
  /orders/{order}/refunds:
    post:
      operationId: createRefund
      summary: Pays money back to the customer.
      parameters:
        - { name: order, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount]
              properties:
                amount: { type: number, exclusiveMinimum: 0, description: In euros. }
                reason: { type: [string, 'null'] }
      responses:
        201:
          description: The refund was made.
          content:
            application/json:
              schema: { type: object, required: [id], properties: { id: { type: string } } }
              example: { id: R-1 }
components:
  schemas:
    Order:
      type: object
      required: [id, total, status]
      properties:
        id: { type: string }
        total: { type: number }
        status: { enum: [paid, returned] }
