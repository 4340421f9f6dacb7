openapi: 3.0.3
info:
  title: Moonitoring access, Webhooks API
  version: 1.0.0-proposal
  description: |
    **This document is a proposal.** Moonitoring publishes how its Webhooks domain behaves, but not its
    OpenAPI document. This one is derived from the published rules and has not been checked against the
    production API. Text marked *Spec* is fixed by Moonitoring, up to the mark *Assumed* or the end of its
    paragraph. Everything else, including every path, capability name and problem type, is an assumption.

    *Spec:* the responses of a version that will be removed have `Deprecation` and `Sunset` headers.

    *Assumed:* a token belongs to one Organization or, for a partner, to many. Any other Organization
    returns 404 on every path. One that has withdrawn a partner's access returns 403 or 404. Every response has
    a `Date` from the clock that writes the API's times. Times are RFC 3339; one with no zone is in UTC.
    Reads may lag writes, but a few seconds after its create a subscription is read or listed.

    The examples agree with each other, so a mock server that returns them can serve a create and a plan of
    the subscription in `SubscriptionCreate`'s example. The lists show another subscription, since the
    provider refuses to create a duplicate.

    The `x-provider-` extensions say how the provider uses each part. `moonitoring conformance --openapi` reads them.

    - `x-provider-required`: the provider doesn't work without this operation or parameter, or without the
      listed fields of this schema. Everything else is optional.
    - `x-provider-unused`: the provider doesn't use these fields of a schema, or the `response` of an operation.
    - `x-provider-aliases`, `x-provider-types`: other field names and JSON types that the provider accepts.
    - `x-provider-raw`: the client decodes this schema leniently, from a generated struct of raw fields.
  x-moonitoring-status: proposal
servers:
  - url: https://access.moonitoring.com
security:
  - accessToken: []
tags:
  - name: Tokens
  - name: Catalog
  - name: Subscriptions
  - name: Failed deliveries

paths:
  /oauth/v1/token:
    post:
      operationId: createToken
      tags: [Tokens]
      summary: Exchange client credentials for an access token (RFC 6749, section 4.4)
      x-moonitoring-capability: none
      x-moonitoring-rules: ["5.2.2: a caller holds a token of access"]
      security:
        - clientCredentials: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [grant_type]
              properties:
                grant_type: {type: string, enum: [client_credentials]}
                scope: {type: string, description: Sent only if the caller sets scopes. Their names are not published.}
              example: {grant_type: client_credentials}
      responses:
        "200":
          description: A bearer token.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "400": {$ref: "#/components/responses/TokenErrorResponse"}
        "401": {$ref: "#/components/responses/TokenErrorResponse"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/event-types:
    get:
      operationId: listEventTypes
      tags: [Catalog]
      summary: List the event types that may leave the platform
      x-moonitoring-capability: access.webhooks.read
      x-moonitoring-rules: ["5.2.7: only events marked as deliverable outside leave the platform"]
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of event types.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventTypePage"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/delivery-identity:
    get:
      operationId: getDeliveryIdentity
      tags: [Catalog]
      summary: Show what a receiver must trust
      x-moonitoring-capability: access.webhooks.read
      x-moonitoring-rules: ["5.2.7: a push delivery is signed by Google"]
      responses:
        "200":
          description: The issuer, keys and account behind every challenge and push.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DeliveryIdentity"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/subscriptions:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
    get:
      operationId: listSubscriptions
      x-provider-required: true
      tags: [Subscriptions]
      summary: List an Organization's subscriptions, oldest first
      x-moonitoring-capability: access.webhooks.read
      x-moonitoring-rules: ["6.2.2.19.2: which events does this Organization receive outside, and where"]
      parameters:
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: event_type, in: query, schema: {$ref: "#/components/schemas/EventTypeName"}}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of subscriptions.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SubscriptionPage"}
        default: {$ref: "#/components/responses/ProblemResponse"}
    post:
      operationId: createSubscription
      x-provider-required: true
      tags: [Subscriptions]
      summary: Create a subscription
      description: |
        *Spec:* a push subscription starts as `pending_verification` and a pull one as `active`.
        *Assumed:* no challenge is sent yet. With `enabled: false` either starts as `disabled`. Two
        subscriptions may share a URL.
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules:
        - "5.2.7: every registration is a subscription on platform.external.v1"
        - "5.2.2: a request that creates something carries an idempotency key"
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SubscriptionCreate"}
      responses:
        "201": {$ref: "#/components/responses/SubscriptionResponse"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/subscriptions/{id}:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getSubscription
      x-provider-required: true
      tags: [Subscriptions]
      summary: Read a subscription
      x-moonitoring-capability: access.webhooks.read
      x-moonitoring-rules: ["6.2.2.19.2: is a push address verified, active, paused or disabled, and why"]
      responses:
        "200": {$ref: "#/components/responses/SubscriptionResponse"}
        default: {$ref: "#/components/responses/ProblemResponse"}
    patch:
      operationId: updateSubscription
      x-provider-required: true
      x-provider-unused: [response]
      tags: [Subscriptions]
      summary: Change a subscription's address, audience, account or event types
      description: |
        A patch never changes the status. On an active push subscription a new `url` or `audience` is
        challenged first; if that fails, nothing in the patch applies and the old address keeps receiving.

        *Spec:* new `event_types` mean a new Pub/Sub subscription, and the old one is deleted once its
        backlog is delivered. *Assumed:* the row and its `id` stay. The new Pub/Sub subscription is made
        first, so no event is lost; for a moment there may be duplicates, or events of a removed type.
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules: ["6.2.2.19.3: new event types mean a new Pub/Sub subscription"]
      parameters:
        - name: If-Match
          in: header
          description: The `ETag` that the caller last saw.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema: {$ref: "#/components/schemas/SubscriptionPatch"}
      responses:
        "200": {$ref: "#/components/responses/SubscriptionResponse"}
        "412": {$ref: "#/components/responses/VersionMismatch"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/ProblemResponse"}
    delete:
      operationId: deleteSubscription
      x-provider-required: true
      tags: [Subscriptions]
      summary: Delete a subscription with its Pub/Sub subscriptions, backlog and failed deliveries
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules: ["6.2.2.19.1: access creates and changes the Pub/Sub subscription"]
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/subscriptions/{id}/verify:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
      - $ref: "#/components/parameters/ID"
    post:
      operationId: verifySubscription
      x-provider-required: true
      tags: [Subscriptions]
      summary: Send the challenge to a push address
      description: |
        *Spec:* the challenge is a `subscription.verification.v1` CloudEvent, signed like a delivery, and
        the address responds with 200 and the same challenge within ten seconds. *Assumed:* it is posted unwrapped
        (`application/cloudevents+json`) with `data.challenge`; the response is the plain text or
        `{"challenge": "..."}`; redirects aren't followed.

        An active subscription is challenged too. Success makes a pending subscription `active`, and returns
        a newer `verified_at`. A failure leaves the status as it was.
        A pull, paused or disabled subscription returns 409 `wrong-status`.
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules: ["5.2.7: a push address is verified before the subscription becomes active"]
      responses:
        "200": {$ref: "#/components/responses/SubscriptionResponse"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/subscriptions/{id}/disable:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
      - $ref: "#/components/parameters/ID"
    post:
      operationId: disableSubscription
      x-provider-required: true
      x-provider-unused: [response]
      tags: [Subscriptions]
      summary: Stop deliveries and hold events
      description: |
        Works in every status. Events are held for up to seven days from publication. A pull subscription
        loses its subscriber grant until it is resumed.
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules: ["6.2.2.19.3: disabled by the owner"]
      responses:
        "200": {$ref: "#/components/responses/SubscriptionResponse"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/subscriptions/{id}/resume:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
      - $ref: "#/components/parameters/ID"
    post:
      operationId: resumeSubscription
      x-provider-required: true
      x-provider-unused: [response]
      tags: [Subscriptions]
      summary: Make a paused or disabled subscription active
      description: |
        *Spec:* a paused push address must pass the challenge first. *Assumed:* so must a disabled one.
        Resuming an active subscription returns 200, and a pending one 409 `wrong-status`.
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules: ["6.2.2.19.5: resuming verifies the address again and restores it"]
      responses:
        "200": {$ref: "#/components/responses/SubscriptionResponse"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/failed-deliveries:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
    get:
      operationId: listFailedDeliveries
      x-provider-required: true
      tags: [Failed deliveries]
      summary: List the failed deliveries of the last 30 days, newest first
      description: |
        An event that can't be pushed is listed here within the provider's `drain_time` of its publication.
        Every item has `subscription_id`, and `redelivered_at` once it has been redelivered.
      x-moonitoring-capability: access.webhooks.read
      x-moonitoring-rules: ["5.2.7: access keeps failed deliveries for 30 days, which the owner can see"]
      parameters:
        - {name: subscription_id, in: query, schema: {$ref: "#/components/schemas/UUID"}}
        - {name: event_type, in: query, schema: {$ref: "#/components/schemas/EventTypeName"}}
        - name: since
          in: query
          description: Keep those that failed at or after this time.
          schema: {type: string, format: date-time}
        - name: until
          in: query
          description: Keep those that failed before this time.
          schema: {type: string, format: date-time}
        - name: redelivered
          in: query
          description: Keep only those that were, or were not, redelivered. Absent keeps both.
          schema: {type: boolean}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of failed deliveries.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FailedDeliveryPage"}
        default: {$ref: "#/components/responses/ProblemResponse"}

  /webhooks/v1/organizations/{organization_id}/failed-deliveries/{id}/redeliver:
    parameters:
      - $ref: "#/components/parameters/OrganizationID"
      - $ref: "#/components/parameters/ID"
    post:
      operationId: redeliverFailedDelivery
      x-provider-required: true
      x-provider-unused: [response]
      tags: [Failed deliveries]
      summary: Queue a failed delivery again
      description: |
        The event reaches that one subscription with its original ID, even if the subscription has since
        dropped its type. Each request with a new key queues it once more. One that fails again is a new
        failed delivery. A subscription that isn't active returns 409 `wrong-status`.
      x-moonitoring-capability: access.webhooks.manage
      x-moonitoring-rules:
        - "5.2.7: the owner can redeliver a failed delivery"
        - "5.2.2: a request that creates something carries an idempotency key"
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202":
          description: Queued, which isn't yet delivered.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FailedDelivery"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/ProblemResponse"}

components:
  securitySchemes:
    accessToken: {type: http, scheme: bearer}
    clientCredentials: {type: http, scheme: basic}

  parameters:
    OrganizationID:
      name: organization_id
      in: path
      required: true
      schema: {$ref: "#/components/schemas/UUID"}
    ID:
      name: id
      in: path
      required: true
      schema: {$ref: "#/components/schemas/UUID"}
    Cursor:
      name: cursor
      in: query
      x-provider-required: true
      description: |
        The `next_cursor` of the page before. *Spec:* a page may be short and still have one.
        *Assumed:* it may even be empty.
      schema: {type: string}
    Limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 200, default: 50}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      x-provider-required: true
      required: true
      description: |
        *Spec:* the same key and body replay the first response, another body is 422, a retry while the first
        runs is 409, and keys belong to the caller's token. *Assumed:* the header's name. The key is a bare
        or quoted UUID. A missing key is 400. A request for which access returns 5xx has changed nothing
        and isn't stored.
      schema:
        type: string
        pattern: '^"?[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"?$'

  headers:
    ETag:
      description: The subscription's version, for `If-Match`. Optional.
      schema: {type: string, example: '"1"'}
    RetryAfter:
      description: Seconds to wait, or an HTTP date.
      schema: {type: string}
    Deprecation:
      description: "`@` and Unix seconds (RFC 9745). Any response may carry it."
      schema: {type: string}
    Sunset:
      description: An HTTP date (RFC 8594). Any response may carry it.
      schema: {type: string}

  responses:
    SubscriptionResponse:
      description: The subscription.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
        Deprecation: {$ref: "#/components/headers/Deprecation"}
        Sunset: {$ref: "#/components/headers/Sunset"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Subscription"}
    ProblemResponse:
      description: |
        400 `invalid-request`, 401 `unauthenticated`, 403 `forbidden`, 404 `not-found`,
        429 `rate-limited`, or a server error.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Conflict:
      description: "`request-in-progress` or `wrong-status`."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    VersionMismatch:
      description: "`version-mismatch`: the subscription has changed since that `ETag`."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unprocessable:
      description: "`invalid-request`, `idempotency-key-reused` or `verification-failed`."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TokenErrorResponse:
      description: An error as in RFC 6749, section 5.2.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/TokenError"}

  schemas:
    UUID:
      type: string
      x-provider-types: [object]
      pattern: "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
      example: 5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f
    EventTypeName:
      type: string
      description: "*Spec:* `<entity>.<what happened>.v<major>`."
      example: calving.registered.v1
    Kind:
      type: string
      description: "*Spec.*"
      enum: [push, pull]
      example: push
    Status:
      type: string
      description: "*Spec.*"
      enum: [pending_verification, active, paused, disabled]
      example: active
    NextCursor:
      type: string
      description: Absent on the last page.
      example: c3Vic2NyaXB0aW9uczo1MA

    Subscription:
      type: object
      x-provider-raw: true
      x-provider-required: [id, kind, url, audience, service_account, subscription_name, event_types, status, verified_at]
      x-provider-unused: [created_by]
      x-provider-aliases: {organization_id: organization}
      description: |
        *Spec:* the data model has these fields, but calls the Organization `organization` and has no
        `draining_subscription_names`. *Assumed:* those two, and the JSON form of every field.
      required: [id, organization_id, kind, subscription_name, event_types, status, created_by, system_version, created_at, updated_at]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        organization_id: {$ref: "#/components/schemas/UUID"}
        kind: {$ref: "#/components/schemas/Kind"}
        url:
          type: string
          description: "*Spec:* for push, a public HTTPS address. *Assumed:* it is returned whole, unmasked."
        audience:
          type: string
          description: "*Spec:* for push, the audience of each delivery's token. *Assumed:* absent means the URL."
        service_account:
          type: string
          description: For pull, the Google service account that holds the subscriber role.
        subscription_name:
          type: string
          description: "*Spec:* the Pub/Sub subscription. *Assumed:* written as `projects/P/subscriptions/S`."
        draining_subscription_names:
          type: array
          description: Replaced Pub/Sub subscriptions that are not deleted yet. Empty means that there are none. Absent means that the API does not report them.
          x-omitempty: false
          x-omitzero: true
          items: {type: string}
        event_types:
          type: array
          minItems: 1
          items: {$ref: "#/components/schemas/EventTypeName"}
        status: {$ref: "#/components/schemas/Status"}
        verified_at: {type: string, format: date-time}
        paused_reason: {type: string}
        created_by:
          description: A User. Its shape isn't published, so any JSON is valid; the sandbox sends an ID.
          x-go-type: any
          x-go-type-skip-optional-pointer: true
        system_version:
          description: Any JSON. Its shape isn't published, only that replaced Pub/Sub names stay in it.
          x-go-type: json.RawMessage
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
      example:
        id: 5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f
        organization_id: aaaaaaaa-0000-4000-8000-000000000001
        kind: push
        url: https://hooks.example.com/moonitoring
        verified_at: "2027-01-01T06:30:00Z"
        subscription_name: projects/example/subscriptions/webhook-5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f-1
        draining_subscription_names: []
        event_types: [calving.registered.v1]
        status: active
        created_by: 0b9e6c1d-2f3a-4b5c-8d7e-9f0a1b2c3d4e
        system_version: {number: 1, previous_subscription_names: []}
        created_at: "2027-01-01T06:30:00Z"
        updated_at: "2027-01-01T06:30:00Z"
    SubscriptionCreate:
      type: object
      x-provider-required: [kind, url, audience, service_account, event_types]
      additionalProperties: false
      required: [kind, event_types]
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        url: {type: string}
        audience: {type: string}
        service_account: {type: string}
        event_types:
          type: array
          minItems: 1
          items: {$ref: "#/components/schemas/EventTypeName"}
        enabled:
          type: boolean
          default: true
          x-go-type-skip-optional-pointer: false
          x-omitzero: false
      example:
        kind: push
        url: https://hooks.example.com/moonitoring
        event_types: [calving.registered.v1]
    SubscriptionPatch:
      type: object
      x-provider-required: [url, audience, service_account, event_types]
      description: A JSON merge patch (RFC 7396).
      additionalProperties: false
      properties:
        url: {type: string}
        audience:
          type: string
          description: Null resets the audience to the URL.
          nullable: true
        service_account: {type: string}
        event_types:
          type: array
          minItems: 1
          items: {$ref: "#/components/schemas/EventTypeName"}
      example:
        url: https://new.example.com/moonitoring
        audience: null
    SubscriptionPage:
      type: object
      x-provider-required: [items, next_cursor]
      required: [items]
      properties:
        items:
          type: array
          items: {$ref: "#/components/schemas/Subscription"}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
      example:
        items:
          - id: 7d1e3b0f-8c52-4e7b-8d4f-2b3c4d5e6f70
            organization_id: aaaaaaaa-0000-4000-8000-000000000001
            kind: pull
            service_account: reader@my-project.iam.gserviceaccount.com
            subscription_name: projects/example/subscriptions/webhook-7d1e3b0f-8c52-4e7b-8d4f-2b3c4d5e6f70-1
            draining_subscription_names: []
            event_types: [calving.registered.v1]
            status: active
            created_by: 0b9e6c1d-2f3a-4b5c-8d7e-9f0a1b2c3d4e
            system_version: {number: 1, previous_subscription_names: []}
            created_at: "2027-01-01T06:30:00Z"
            updated_at: "2027-01-01T06:30:00Z"

    FailedDelivery:
      type: object
      x-provider-raw: true
      x-provider-required: [id, subscription_id, failed_at, redelivered_at]
      x-provider-aliases: {subscription_id: subscription}
      description: |
        *Spec:* it belongs to a subscription, is kept 30 days and can be redelivered. *Assumed:* every
        field. It has no HTTP status, because Pub/Sub's dead letters carry none.
      required: [id, subscription_id, event_id, event_type, failed_at]
      properties:
        id: {type: string, description: Opaque and case-sensitive., x-provider-types: [integer]}
        subscription_id: {$ref: "#/components/schemas/UUID"}
        event_id: {type: string}
        event_type: {$ref: "#/components/schemas/EventTypeName"}
        event_time: {type: string, format: date-time}
        attempts: {type: integer}
        failed_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        redelivered_at: {type: string, format: date-time}
      example:
        id: 9a2f4c10-9d63-4f8c-9e50-3c4d5e6f7081
        subscription_id: 7d1e3b0f-8c52-4e7b-8d4f-2b3c4d5e6f70
        event_id: 10000000-0000-4000-8000-000000000001
        event_type: calving.registered.v1
        event_time: "2027-01-01T07:00:00Z"
        attempts: 5
        failed_at: "2027-01-01T07:02:30Z"
        expires_at: "2027-01-31T07:02:30Z"
    FailedDeliveryPage:
      type: object
      x-provider-required: [items, next_cursor]
      required: [items]
      properties:
        items:
          type: array
          items: {$ref: "#/components/schemas/FailedDelivery"}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
      example:
        items:
          - id: 9a2f4c10-9d63-4f8c-9e50-3c4d5e6f7081
            subscription_id: 7d1e3b0f-8c52-4e7b-8d4f-2b3c4d5e6f70
            event_id: 10000000-0000-4000-8000-000000000001
            event_type: calving.registered.v1
            event_time: "2027-01-01T07:00:00Z"
            attempts: 5
            failed_at: "2027-01-01T07:02:30Z"
            expires_at: "2027-01-31T07:02:30Z"

    EventType:
      type: object
      x-provider-raw: true
      x-provider-required: [name]
      required: [name, description, deprecated]
      properties:
        name: {$ref: "#/components/schemas/EventTypeName"}
        description: {type: string}
        deprecated: {type: boolean}
        sunset_at: {type: string, format: date-time}
      example:
        name: calving.registered.v1
        description: A calving was registered.
        deprecated: false
    EventTypePage:
      type: object
      x-provider-required: [items, next_cursor]
      required: [items]
      properties:
        items:
          type: array
          items: {$ref: "#/components/schemas/EventType"}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
      example:
        items:
          - name: calving.registered.v1
            description: A calving was registered.
            deprecated: false

    DeliveryIdentity:
      type: object
      x-provider-required: [issuer, jwks_uri, service_account]
      required: [issuer, jwks_uri, service_account]
      properties:
        issuer: {type: string}
        jwks_uri: {type: string}
        service_account: {type: string}
      example:
        issuer: https://accounts.google.com
        jwks_uri: https://www.googleapis.com/oauth2/v3/certs
        service_account: webhook-delivery@example.iam.gserviceaccount.com

    Token:
      type: object
      required: [access_token, token_type]
      properties:
        access_token: {type: string}
        token_type: {type: string}
        expires_in: {type: integer}
      example: {access_token: example-token, token_type: Bearer, expires_in: 3600}
    TokenError:
      type: object
      required: [error]
      properties:
        error: {type: string}
        error_description: {type: string}
      example: {error: invalid_client, error_description: The client ID or secret is wrong.}

    Problem:
      type: object
      x-provider-unused: [status, receiver_status]
      description: "*Spec:* RFC 9457, in which every member is optional. *Assumed:* the types, `reason`, `receiver_status` and `errors`."
      properties:
        type:
          type: string
          description: A URI whose last path segment is a `ProblemCode`.
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        instance: {type: string}
        reason: {$ref: "#/components/schemas/VerificationReason"}
        receiver_status:
          type: integer
          description: With the reason `status`, the HTTP status that the receiver returned for the challenge.
        errors:
          type: array
          items: {$ref: "#/components/schemas/FieldError"}
      example:
        type: https://access.moonitoring.com/problems/verification-failed
        title: Verification failed
        status: 422
        detail: The receiver returned HTTP 503.
        reason: status
        receiver_status: 503
    ProblemCode:
      type: string
      enum:
        - invalid-request
        - unauthenticated
        - forbidden
        - not-found
        - idempotency-key-reused
        - request-in-progress
        - wrong-status
        - version-mismatch
        - rate-limited
        - verification-failed
      example: not-found
    VerificationReason:
      type: string
      description: Why a challenge failed. The details are in `detail`.
      enum: [unreachable, certificate, status, wrong_challenge, timeout]
      example: timeout
    FieldError:
      type: object
      required: [pointer, detail]
      properties:
        pointer:
          type: string
          description: A JSON Pointer into the request body, such as `/event_types/0`.
        detail: {type: string}
      example: {pointer: /event_types/0, detail: This event type is not in the catalog.}
