package cloudformation

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/controller/trigger"
)

// IsStackDeleteRequest reports whether change deletes a resource and its response URL is in CloudFormation's own response
// bucket for this region. Lambda doesn't say who sent a request, so this doesn't prove that CloudFormation did.
func IsStackDeleteRequest(connection awsapi.Connection, change trigger.SetupRequest) bool {
	responseURL, err := url.Parse(change.ResponseURL)
	if err != nil || !change.Deleted() {
		return false
	}
	region := connection.Config.Region
	bucket := "cloudformation-custom-resource-response-" + strings.ReplaceAll(region, "-", "")
	if custom := connection.Config.BaseEndpoint; custom != nil {
		// When AWS_ENDPOINT_URL replaces AWS, the bucket's name is in the path and not in the host.
		if endpoint, err := url.Parse(*custom); err == nil && responseURL.Hostname() == endpoint.Hostname() {
			return strings.HasPrefix(responseURL.Path, "/"+bucket+"/")
		}
	}
	domain := ".amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		domain += ".cn"
	}
	return responseURL.Scheme == "https" && slices.ContainsFunc([]string{".s3", ".s3." + region, ".s3-" + region}, func(s3 string) bool { return responseURL.Host == bucket+s3+domain })
}

// Acknowledge tells CloudFormation that a request succeeded, without doing any work.
func Acknowledge(ctx context.Context, connection awsapi.Connection, change trigger.SetupRequest) error {
	return Serve(ctx, connection.Clock, change, func(context.Context, trigger.SetupRequest) error { return nil })
}
