openapi: 3.0.3
info: { title: Pets, version: '1' }
servers: [{ url: 'https://pets.example/v1' }]
security: [{ key: [] }]
x-done: &done
  responses: { 204: { description: Done. } }
paths:
  /pets:
    get:
      operationId: listPets
      summary: Lists the pets.
      parameters:
        - { name: limit, in: query, schema: { type: integer, maximum: 100 } }
        - { name: country, in: query, schema: { type: string, enum: [de, no] } }
        - {
            name: tags,
            in: query,
            explode: false,
            schema: { type: array, items: { type: string } },
          }
        - name: weight
          in: query
          style: deepObject
          schema: { type: object, properties: { max: { type: number } } }
        - { name: X-Trace, in: header, schema: { type: string } }
      responses:
        200:
          description: The pets.
          content:
            application/json:
              schema: { type: array, items: { $ref: '#/components/schemas/Pet' } }
              example: [{ id: 1, name: Rex }]
    post:
      operationId: createPet
      requestBody: { $ref: '#/components/requestBodies/Pet' }
      responses:
        201:
          description: The new pet.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Pet' }
              example: { id: 2, name: Tom }
        422:
          description: It does not fit.
          content:
            application/json:
              example: { problem: unfit }
  /pets/{id}:
    parameters: [{ $ref: '#/components/parameters/id' }]
    delete: *done
  /pets/{id}/photo:
    parameters: [{ $ref: '#/components/parameters/id' }]
    post:
      operationId: addPhoto
      responses: { 204: { description: Done. } }
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [photo, caption]
              properties:
                photo: { type: string, format: binary }
                caption: { type: string }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Api-Key }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: integer, format: int64 } }
  requestBodies:
    Pet:
      required: true
      content:
        application/json:
          schema: { $ref: '#/components/schemas/Pet' }
  schemas:
    Pet:
      type: object
      required: [id, name]
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string, minLength: 2 }
        born: { type: string, format: date-time, nullable: true }
        price: { type: number }
        young: { type: array, items: { $ref: '#/components/schemas/Pet' } }
