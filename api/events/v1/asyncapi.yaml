asyncapi: 3.0.0
info:
  title: Moonitoring, events delivered outside the platform
  version: 1.0.0-proposal
  description: |
    **This document is a proposal.** Moonitoring publishes the rules of its events, but not its AsyncAPI
    documents. Text marked *Spec* is fixed by Moonitoring. Everything else is an assumption of this project,
    and has not been checked against production. Each type whose summary starts with "Sample" is ours, and
    so are **all payloads and examples**, those of `calving.registered.v1` too.

    *Spec:* the guarantees.

    - An event is saved in the transaction of its change, and published after it. If that fails, a relay
      publishes it within about a minute. So an event can be late.
    - Delivery is at least once. A receiver ignores an `id` that it has processed.
    - A version only gains fields. A new version reaches only the subscriptions that chose it.
    - A payload holds IDs. The receiver reads the details through the API, with its own credentials.
    - Only events marked as deliverable leave the platform. We write that mark as `x-moonitoring-deliverable`.
    - A failed delivery is retried with growing delays, then kept for 30 days, and can be redelivered.

    No order is promised.

    *Spec:* an event names its producer and its consumers. We write them as `x-moonitoring-producer` and
    `x-moonitoring-consumers`. `farm` and `access` are Moonitoring's systems. `webhook-subscriptions` stands for
    the subscriptions that chose the type, and `push-receiver` for the receiver at one push address. Only the
    producer of the challenge is published; the others are assumed. Deliverable events may have more consumers
    inside the platform.

    Moonitoring's own documents also name the requirements that an event serves. Their IDs are not published,
    so this document names none.
  x-moonitoring-status: proposal
defaultContentType: application/cloudevents+json

channels:
  external:
    address: platform.external.v1
    description: |
      *Spec:* the Pub/Sub topic behind every subscription. A push wraps each message as
      `#/components/schemas/Push`, with the same token as a challenge.
    messages:
      calving.registered.v1: {$ref: "#/components/messages/calving.registered.v1"}
      calving.registered.v2: {$ref: "#/components/messages/calving.registered.v2"}
      data_issue.opened.v1: {$ref: "#/components/messages/data_issue.opened.v1"}
      data_issue.resolved.v1: {$ref: "#/components/messages/data_issue.resolved.v1"}
      animal.registered.v1: {$ref: "#/components/messages/animal.registered.v1"}
      animal.moved.v1: {$ref: "#/components/messages/animal.moved.v1"}
      organization.entitlement.changed.v1: {$ref: "#/components/messages/organization.entitlement.changed.v1"}
  internal:
    address: null
    description: A system's own topic, which nothing outside the platform can read.
    messages:
      sync.committed.v1: {$ref: "#/components/messages/sync.committed.v1"}
  pushAddress:
    address: null
    description: The `url` of a push subscription.
    messages:
      challenge: {$ref: "#/components/messages/subscription.verification.v1"}
      response: {$ref: "#/components/messages/challengeResponse"}

operations:
  deliver:
    action: send
    summary: Deliver an Organization's events of the chosen types, by push or by pull
    channel: {$ref: "#/channels/external"}
  verify:
    action: send
    summary: Challenge a push address
    description: |
      *Spec:* the request has an OpenID Connect token, which Google signs for the delivery account. The address
      responds with 200 and the same challenge within ten seconds. The event is posted without the push wrapper.
    channel: {$ref: "#/channels/pushAddress"}
    messages:
      - $ref: "#/channels/pushAddress/messages/challenge"
    reply:
      channel: {$ref: "#/channels/pushAddress"}
      messages:
        - $ref: "#/channels/pushAddress/messages/response"

components:
  messages:
    calving.registered.v1:
      name: calving.registered.v1
      summary: "A calving was registered."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: calving.registered.v1}
              data:
                required: [calving_id, animal_id, farm_id]
                properties:
                  calving_id: {type: string, description: The calving.}
                  animal_id: {type: string, description: The mother.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000001
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: calving.registered.v1
            time: "2027-01-01T06:30:00Z"
            data:
              calving_id: c0000000-0000-4000-8000-000000000001
              animal_id: a0000000-0000-4000-8000-000000000001
              farm_id: f0000000-0000-4000-8000-000000000001

    calving.registered.v2:
      name: calving.registered.v2
      summary: "Sample: a calving was registered, second version."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: calving.registered.v2}
              data:
                required: [calving_id, dam_id, calf_ids, farm_id]
                properties:
                  calving_id: {type: string, description: The calving.}
                  dam_id: {type: string, description: The mother.}
                  calf_ids: {type: array, items: {type: string}, description: The calves.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000002
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: calving.registered.v2
            time: "2027-01-01T06:30:00Z"
            data:
              calving_id: c0000000-0000-4000-8000-000000000001
              dam_id: a0000000-0000-4000-8000-000000000001
              calf_ids: [a0000000-0000-4000-8000-000000000002]
              farm_id: f0000000-0000-4000-8000-000000000001

    data_issue.opened.v1:
      name: data_issue.opened.v1
      summary: "Sample: a data issue was opened."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: data_issue.opened.v1}
              data:
                required: [data_issue_id, farm_id]
                properties:
                  data_issue_id: {type: string, description: The data issue.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000003
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: data_issue.opened.v1
            time: "2027-01-01T06:30:00Z"
            data:
              data_issue_id: d0000000-0000-4000-8000-000000000001
              farm_id: f0000000-0000-4000-8000-000000000001

    data_issue.resolved.v1:
      name: data_issue.resolved.v1
      summary: "Sample: a data issue was resolved."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: data_issue.resolved.v1}
              data:
                required: [data_issue_id, farm_id]
                properties:
                  data_issue_id: {type: string, description: The data issue.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000004
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: data_issue.resolved.v1
            time: "2027-01-01T06:30:00Z"
            data:
              data_issue_id: d0000000-0000-4000-8000-000000000001
              farm_id: f0000000-0000-4000-8000-000000000001

    animal.registered.v1:
      name: animal.registered.v1
      summary: "Sample: an animal was registered."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: animal.registered.v1}
              data:
                required: [animal_id, farm_id]
                properties:
                  animal_id: {type: string, description: The animal.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000005
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: animal.registered.v1
            time: "2027-01-01T06:30:00Z"
            data:
              animal_id: a0000000-0000-4000-8000-000000000001
              farm_id: f0000000-0000-4000-8000-000000000001

    animal.moved.v1:
      name: animal.moved.v1
      summary: "Sample: an animal was moved."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      deprecated: true
      x-moonitoring-sunset-at: "2030-01-01T00:00:00Z"
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: animal.moved.v1}
              data:
                required: [animal_id, from_farm_id, farm_id]
                properties:
                  animal_id: {type: string, description: The animal.}
                  from_farm_id: {type: string, description: The farm that it left.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000006
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: animal.moved.v1
            time: "2027-01-01T06:30:00Z"
            data:
              animal_id: a0000000-0000-4000-8000-000000000001
              from_farm_id: f0000000-0000-4000-8000-000000000002
              farm_id: f0000000-0000-4000-8000-000000000001

    organization.entitlement.changed.v1:
      name: organization.entitlement.changed.v1
      summary: "Sample: what the Organization has purchased changed."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [webhook-subscriptions]
      x-moonitoring-deliverable: true
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: organization.entitlement.changed.v1}
              data:
                required: [entitlement_id]
                properties:
                  entitlement_id: {type: string, description: The entitlement.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000007
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: organization.entitlement.changed.v1
            time: "2027-01-01T06:30:00Z"
            data:
              entitlement_id: e0000000-0000-4000-8000-000000000001

    sync.committed.v1:
      name: sync.committed.v1
      summary: "Sample: a farm's sync was committed."
      x-moonitoring-producer: farm
      x-moonitoring-consumers: [farm]
      x-moonitoring-deliverable: false
      headers: {$ref: "#/components/schemas/Attributes"}
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: sync.committed.v1}
              data:
                required: [sync_id, farm_id]
                properties:
                  sync_id: {type: string, description: The sync.}
                  farm_id: {type: string, description: The farm.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000008
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: sync.committed.v1
            time: "2027-01-01T06:30:00Z"
            data:
              sync_id: 50000000-0000-4000-8000-000000000001
              farm_id: f0000000-0000-4000-8000-000000000001

    subscription.verification.v1:
      name: subscription.verification.v1
      summary: "The challenge. It goes to one address, and no subscription can choose it."
      x-moonitoring-producer: access
      x-moonitoring-consumers: [push-receiver]
      payload:
        allOf:
          - $ref: "#/components/schemas/Envelope"
          - properties:
              type: {const: subscription.verification.v1}
              data:
                required: [challenge]
                properties:
                  challenge: {type: string, description: Random text to send back.}
      examples:
        - payload:
            specversion: "1.0"
            id: 10000000-0000-4000-8000-000000000009
            source: //moonitoring.com/organizations/aaaaaaaa-0000-4000-8000-000000000001
            type: subscription.verification.v1
            time: "2027-01-01T06:30:00Z"
            data:
              challenge: K7Q2M4XZ5WBN3RTA6CDE7FGH2J

    challengeResponse:
      summary: The challenge as plain text. A JSON object with the member `challenge` is accepted too.
      x-moonitoring-producer: push-receiver
      x-moonitoring-consumers: [access]
      contentType: text/plain
      payload: {type: string}

  schemas:
    Envelope:
      type: object
      description: A CloudEvent 1.0 in structured JSON.
      required: [specversion, id, source, type, time, data]
      properties:
        specversion: {const: "1.0"}
        id:
          type: string
          description: "*Spec:* unique. A repeat has the same one."
        source:
          type: string
          description: Ends in the ID of the Organization that the event belongs to.
          pattern: "^//moonitoring\\.com/organizations/[0-9a-f-]{36}$"
        type:
          type: string
          description: "*Spec:* `<entity>.<what happened>.v<major>`."
        time: {type: string, format: date-time}
        datacontenttype: {const: application/json}
        data: {type: object}
    Attributes:
      type: object
      description: The attributes of a Pub/Sub message.
      required: [content-type, Content-Type, organization_id, event_type]
      properties:
        content-type:
          const: application/cloudevents+json
          description: Marks the structured mode, as CloudEvents' binding for Pub/Sub requires.
        Content-Type:
          const: application/cloudevents+json
          description: The same, in the spelling that CloudEvents' Go SDK reads.
        organization_id: {type: string}
        event_type: {type: string}
        redeliver_to:
          type: string
          description: On a redelivery, the one Pub/Sub subscription that it is for.
    Push:
      type: object
      description: The body of a push, as Pub/Sub defines it. The statuses 200, 201, 202 and 204 acknowledge it.
      required: [subscription, message]
      properties:
        subscription: {type: string}
        deliveryAttempt: {type: integer}
        message:
          type: object
          required: [data, attributes, messageId, publishTime]
          properties:
            data: {type: string, description: The event in base64.}
            attributes: {$ref: "#/components/schemas/Attributes"}
            messageId: {type: string, description: A repeat may have another.}
            publishTime: {type: string, format: date-time}
