package cloudformation_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/cloudformation"
	"github.com/cutover/cutover/internal/controller/trigger"
)

// This test only parses the URLs. It sends no request.
func TestOnlyADeletionIsAnsweredAndOnlyAtCloudFormationsBucket(t *testing.T) {
	const bucket = "cloudformation-custom-resource-response-"
	for _, c := range []struct {
		request, region, url string
		want                 bool
	}{
		{"Delete", "us-east-1", "https://" + bucket + "useast1.s3.amazonaws.com/key?signature=1", true},
		{"Delete", "eu-west-1", "https://" + bucket + "euwest1.s3-eu-west-1.amazonaws.com/key", true},
		{"Delete", "us-east-2", "https://" + bucket + "useast2.s3.us-east-2.amazonaws.com/key", true},
		{"Delete", "cn-north-1", "https://" + bucket + "cnnorth1.s3.cn-north-1.amazonaws.com.cn/key", true},
		{"Update", "us-east-1", "https://" + bucket + "useast1.s3.amazonaws.com/key", false},
		{"Delete", "eu-west-1", "https://" + bucket + "useast1.s3.amazonaws.com/key", false},
		{"Delete", "us-east-1", "http://" + bucket + "useast1.s3.amazonaws.com/key", false},
		{"Delete", "us-east-1", "https://" + bucket + "useast1.s3.amazonaws.com.example/key", false},
		{"Delete", "us-east-1", "https://other.example/" + bucket + "useast1/key", false},
		{"Delete", "us-east-1", "%", false},
	} {
		connection := awsapi.Connection{Config: aws.Config{Region: c.region}}
		if got := cloudformation.IsStackDeleteRequest(connection, trigger.SetupRequest{RequestType: c.request, ResponseURL: c.url}); got != c.want {
			t.Errorf("%+v gives %t", c, got)
		}
	}
}
