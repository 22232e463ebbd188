package cloudformation

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/controller/trigger"
)

// AwaitsDeletion reports whether a request deletes a resource, and its answer would go to the bucket where
// CloudFormation takes answers in this region. Lambda doesn't say who sent a request, so this proves no more.
func AwaitsDeletion(connection awsapi.Connection, change trigger.ServiceSetChange) bool {
	to, err := url.Parse(change.ResponseURL)
	if err != nil || !change.Deleted() {
		return false
	}
	region := connection.Config.Region
	bucket := "cloudformation-custom-resource-response-" + strings.ReplaceAll(region, "-", "")
	if custom := connection.Config.BaseEndpoint; custom != nil {
		// Where AWS_ENDPOINT_URL stands in for AWS, a bucket's name is in the path.
		if endpoint, err := url.Parse(*custom); err == nil && to.Hostname() == endpoint.Hostname() {
			return strings.HasPrefix(to.Path, "/"+bucket+"/")
		}
	}
	domain := ".amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		domain += ".cn"
	}
	return to.Scheme == "https" && slices.ContainsFunc([]string{".s3", ".s3." + region, ".s3-" + region}, func(s3 string) bool { return to.Host == bucket+s3+domain })
}

// Acknowledge tells CloudFormation that a request has succeeded, and does nothing for it.
func Acknowledge(ctx context.Context, connection awsapi.Connection, change trigger.ServiceSetChange) error {
	return Serve(ctx, connection.Clock, change, func(context.Context, trigger.ServiceSetChange) error { return nil })
}
