// Package webhooksv1 holds the proposed contract of Moonitoring's Webhooks API, and
// the wire types, operations, request builders and JSON names generated from it.
package webhooksv1

import _ "embed"

//go:generate go tool -modfile=../../../tools/go.mod oapi-codegen -config oapi-codegen.yaml openapi.yaml
//go:generate go tool -modfile=../../../tools/go.mod oapi-codegen -config oapi-codegen-operations.yaml openapi.yaml

// Contract is the OpenAPI document.
//
//go:embed openapi.yaml
var Contract []byte
