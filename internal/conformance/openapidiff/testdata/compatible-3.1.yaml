# The minimal API as another author might describe it: OpenAPI 3.1, a base path in
# `servers`, other names for path parameters, schemas and operations, and composed schemas.
openapi: 3.1.0
info: {title: access, version: "1"}
servers:
  - url: https://{region}.example.com/api/webhooks/v1
    variables: {region: {default: eu}}
paths:
  /organizations/{org}/members:
    get:
      operationId: Members_List
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/User"}}
                  next_cursor: {type: string}
  /organizations/{org}/subscriptions:
    get:
      operationId: Hooks_List
      parameters: &paging
        - {name: cursor, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, maximum: 500}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Page"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/Hook"}}}
    post:
      operationId: Hooks_Add
      parameters: &key
        - {name: idempotency-key, in: header, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json; charset=utf-8:
            schema:
              oneOf:
                - {$ref: "#/components/schemas/Settings", required: [kind, url], properties: {kind: {const: push}}}
                - {$ref: "#/components/schemas/Settings", required: [kind, service_account], properties: {kind: {const: pull}}}
      responses: &hook
        2XX:
          description: The subscription.
          content: {application/json: {schema: {$ref: "#/components/schemas/Hook"}}}
  /organizations/{org}/subscriptions/{hookId}:
    get: {operationId: Hooks_Read, responses: *hook}
    patch:
      operationId: Hooks_Edit
      requestBody:
        content: {application/merge-patch+json: {schema: {$ref: "#/components/schemas/Settings"}}}
      responses: *hook
    delete:
      operationId: Hooks_Remove
      responses: &empty {"204": {description: Done.}}
  /organizations/{org}/subscriptions/{hookId}/verify:
    post: {responses: *hook}
  /organizations/{org}/subscriptions/{hookId}/disable:
    post: {responses: *empty}
  /organizations/{org}/subscriptions/{hookId}/resume:
    post: {responses: *hook}
  /organizations/{org}/subscriptions/{hookId}/transfer:
    post: {responses: *hook}
  /organizations/{org}/failed-deliveries:
    get:
      parameters: *paging
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Page"
                  - properties: {items: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}}
  /organizations/{org}/failed-deliveries/{failureId}/redeliver:
    post: {parameters: *key, responses: *empty}
components:
  securitySchemes:
    oauth:
      type: oauth2
      flows: {clientCredentials: {tokenUrl: "https://example.com/oauth/v1/token", scopes: {}}}
  schemas:
    Page:
      type: object
      properties:
        next_cursor: {type: [string, "null"]}
    User:
      type: object
      properties:
        id: {type: string}
        manager: {$ref: "#/components/schemas/User"}
    Settings:
      type: object
      properties:
        url: {type: string}
        audience: {anyOf: [{type: string}, {type: "null"}]}
        service_account: {type: string}
        event_types: {type: array, items: {type: string}}
    Hook:
      allOf:
        - $ref: "#/components/schemas/Settings"
        - properties:
            id: {type: string, format: uuid}
            organization: {type: object, properties: {id: {type: string}}}
            kind: {enum: [push, pull]}
            subscription_name: {type: string}
            status: {enum: [PENDING_VERIFICATION, ACTIVE, PAUSED, DISABLED]}
            verified_at: {type: [string, "null"], format: date-time}
            paused_reason: {type: string}
            system_version: true
            created_at: {type: string}
            updated_at: {type: string}
    DeadLetter:
      type: object
      properties:
        id: {type: integer}
        subscription: {$ref: "#/components/schemas/Hook"}
        event_id: {type: string}
        event_type: {type: string}
        failed_at: {type: string}
        redelivered_at: {type: [string, "null"]}
