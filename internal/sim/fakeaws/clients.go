package fakeaws

import (
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

const (
	// EnvCaller is the access key id that Env gives a child process, and so that process's name in the call log.
	EnvCaller = "simulated"

	dummySecret = "simulated"
	// inMemoryEndpoint is the endpoint URL when there is no socket. Nothing can listen on port 0, so a client that
	// dials it by mistake reaches nothing.
	inMemoryEndpoint = "http://127.0.0.1:0"
)

// Endpoint returns the one URL at which all the simulated services answer.
func (s *Sim) Endpoint() string {
	if s.endpoint == "" {
		return inMemoryEndpoint
	}
	return s.endpoint
}

// AWSConfig returns a config for SDK clients that call the simulator. It reads no file and no environment variable. The
// caller is a name without slashes or spaces. It becomes the access key id, by which the call log and interceptors
// identify the client.
func (s *Sim) AWSConfig(caller string) aws.Config {
	return aws.Config{
		Region:       s.Cloud.Region,
		Credentials:  credentials.NewStaticCredentialsProvider(caller, dummySecret, ""),
		BaseEndpoint: aws.String(s.Endpoint()),
		HTTPClient:   &http.Client{Transport: s.transport},
	}
}

// Env returns environment variables that point a child process at the simulator, with telemetry and update checks off.
// Add PATH and whatever else the child needs, but no inherited AWS_ variable: a profile or a service-specific endpoint
// would take precedence. The CDK also needs --no-notices, which has no variable.
func (s *Sim) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + EnvCaller,
		"AWS_SECRET_ACCESS_KEY=" + dummySecret,
		"AWS_SESSION_TOKEN=" + dummySecret,
		"AWS_REGION=" + s.Cloud.Region,
		"AWS_DEFAULT_REGION=" + s.Cloud.Region,
		"AWS_ENDPOINT_URL=" + s.Endpoint(),
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_PAGER=",
		"AWS_CLI_AUTO_PROMPT=off",
		"AWS_CSM_ENABLED=false",
		"CDK_DISABLE_CLI_TELEMETRY=true",
		"CDK_DISABLE_VERSION_CHECK=true",
		"CHECKPOINT_DISABLE=1",
		"NO_UPDATE_NOTIFIER=1",
		"NO_PROXY=127.0.0.1,localhost",
		"no_proxy=127.0.0.1,localhost",
	}
}
