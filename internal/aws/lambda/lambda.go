// Package lambda invokes Lambda functions: the users' check functions, and the deploy function on behalf of the CLI.
package lambda

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/cutover/cutover/internal/aws/awsapi"
)

// Client calls Lambda.
type Client struct{ cfg aws.Config }

// New returns a client. The SDK client is built only when a function is invoked.
func New(cfg aws.Config) Client {
	// Remove the HTTP timeout, so that a function may run for as long as the context allows.
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTimeout(0)
	}
	return Client{cfg}
}

// Invoke implements smoke.Invoker. It returns the function's reply, or an error if the function failed.
func (c Client) Invoke(ctx context.Context, function string, payload []byte) ([]byte, error) {
	out, err := lambda.NewFromConfig(awsapi.InRegionOf(c.cfg, function)).Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: payload})
	if err != nil {
		return nil, awsapi.Wrap(err, "invoke %s", function)
	}
	if out.FunctionError != nil {
		failure := struct {
			Message string `json:"errorMessage"`
		}{string(out.Payload)}
		_ = json.Unmarshal(out.Payload, &failure) // any other reply is quoted whole
		return nil, fmt.Errorf("the function failed: %s", failure.Message)
	}
	return out.Payload, nil
}
