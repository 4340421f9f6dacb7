package: webhooksv1
output: operations.gen.go
generate:
  models: true
  client: true
output-options:
  skip-prune: true
  name-normalizer: ToCamelCaseWithInitialisms
  # The default client has no retries and decodes strictly, so these templates generate only names and paths.
  user-templates:
    client.tmpl: templates/operations.tmpl
    typedef.tmpl: templates/fields.tmpl
    client-with-responses.tmpl: templates/empty.tmpl
    constants.tmpl: templates/empty.tmpl
    param-types.tmpl: templates/empty.tmpl
    request-bodies.tmpl: templates/empty.tmpl
