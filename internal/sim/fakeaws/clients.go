package fakeaws

import (
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

const (
	// EnvCaller is the caller, in the call log, of a process that was given Env.
	EnvCaller = "simulated"

	secret = "simulated"
	// nowhere is the endpoint in memory. Nothing can listen on port 0, should anything dial it.
	nowhere = "http://127.0.0.1:0"
)

// Endpoint is the URL of every service.
func (s *Sim) Endpoint() string {
	if s.endpoint == "" {
		return nowhere
	}
	return s.endpoint
}

// AWSConfig configures SDK clients, reading no file and no variable. The caller is a name without
// slashes or spaces, which the call log and interceptors see.
func (s *Sim) AWSConfig(caller string) aws.Config {
	return aws.Config{
		Region:       s.Cloud.Region,
		Credentials:  credentials.NewStaticCredentialsProvider(caller, secret, ""),
		BaseEndpoint: aws.String(s.Endpoint()),
		HTTPClient:   &http.Client{Transport: s.transport},
	}
}

// Env points a child process at the simulator, with telemetry and update checks off. Add PATH and
// whatever else the child needs, but no inherited AWS_ variable: a profile or a service's own endpoint
// would win. The CDK also needs --no-notices, which has no variable.
func (s *Sim) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + EnvCaller,
		"AWS_SECRET_ACCESS_KEY=" + secret,
		"AWS_SESSION_TOKEN=" + secret,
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
