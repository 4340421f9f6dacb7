package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func newProviderSchema() schema.Schema {
	stringAttributes := map[string]schema.StringAttribute{
		"endpoint": {
			MarkdownDescription: "The API's base address: HTTPS, or HTTP on loopback only. Defaults to `" + client.DefaultEndpoint + "`.",
			Validators:          newParseValidator(client.ParseEndpoint),
		},
		"organization_id": {
			MarkdownDescription: "The Organization of every resource, data source, action and list that doesn't name its own.",
			Validators:          newParseValidator(webhook.ParseID),
		},
		"drain_time": {
			MarkdownDescription: "How long a delete waits for Pub/Sub to finish retrying events, such as `12m`, which is the default. It may be `0`. " +
				"It is added to the delete timeout, and also ends a redelivery's watch.",
			Validators: newParseValidator(webhook.ParseDuration),
		},
		"access_token": {
			MarkdownDescription: "A bearer token, with no quotes around it.",
			Sensitive:           true,
		},
		"access_token_file": {
			MarkdownDescription: "A file that holds a bearer token. It is read again after a 401, so the token may rotate.",
		},
		"client_id": {
			MarkdownDescription: "The ID of an OAuth client, whose tokens are renewed as needed.",
		},
		"client_secret": {
			MarkdownDescription: "The secret of that client.",
			Sensitive:           true,
		},
		"token_url": {
			MarkdownDescription: "Where the client gets its tokens. Defaults to `" + webhooksv1.CreateToken.Path + "` on the endpoint.",
			Validators:          newParseValidator(client.ParseTokenURL),
		},
	}
	allAttributes := map[string]schema.Attribute{
		"max_retries": schema.Int64Attribute{
			MarkdownDescription: fmt.Sprintf("How often a request is retried after a transient error, from 0 to %d. By default, it is retried until the timeout. "+
				"The limit doesn't apply to a 429, or to a create whose outcome is still unknown.%s", config.MaxRetriesLimit, describeEnvironmentVariable("max_retries")),
			Optional:   true,
			Validators: []validator.Int64{int64validator.Between(0, config.MaxRetriesLimit)},
		},
		"token_parameters": schema.MapAttribute{
			MarkdownDescription: "More parameters for the OAuth client's token request, such as `audience` or `resource`. " +
				"In the variable, write a JSON object, or `name=value` pairs separated by commas." + describeEnvironmentVariable("token_parameters"),
			Optional:    true,
			ElementType: types.StringType,
		},
		"force_destroy": schema.BoolAttribute{
			MarkdownDescription: "Delete every subscription without the wait and the checks, even if that loses events. Prefer `force_destroy_ids`. A subscription's own `force_destroy` overrides this. Defaults to false." + describeEnvironmentVariable("force_destroy"),
			Optional:            true,
		},
	}
	for name, description := range map[string]string{
		"organization_ids": "The Organizations that this configuration serves. A large run reads them in advance and in parallel. A customer counts as having left only if another of them can be read. " +
			"Health and redeliveries also look in these Organizations by default. In the variable, separate them by commas.",
		"access_token_command": "A program and its arguments, run with no shell, that prints a bearer token and nothing else. It runs at first use and after a 401, and is stopped after a minute. " +
			"In the variable, write a JSON array or plain words.",
		"ignored_event_ids": "Events to give up on, by `event_id`, such as one that the receiver always rejects. Their failed deliveries aren't redelivered, " +
			"don't make `moonitoring_webhook_health` unhealthy, and don't stop a destroy. In the variable, separate them by commas.",
		"force_destroy_ids": "The IDs of subscriptions to delete without the wait and the checks, even if that loses events, whatever their `force_destroy` is. " +
			"The variable adds to this list; separate its IDs by commas.",
		"scopes": "The scopes that the OAuth client asks for. In the variable, separate them by commas or spaces.",
	} {
		allAttributes[name] = schema.ListAttribute{MarkdownDescription: description + describeEnvironmentVariable(name), Optional: true, ElementType: types.StringType}
	}
	for name, attribute := range stringAttributes {
		attribute.Optional = true
		attribute.MarkdownDescription += describeEnvironmentVariable(name)
		allAttributes[name] = attribute
	}
	return schema.Schema{
		MarkdownDescription: "Manages the webhook subscriptions by which an Organization receives Moonitoring's events.",
		Attributes:          allAttributes,
	}
}

func describeEnvironmentVariable(argument string) string {
	return " Variable: `" + config.GetVariableName(argument) + "`."
}
